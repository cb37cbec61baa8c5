/* A cgroup's names as the BPF program sends them, and the unit and container in its path. */
#include "proc/cgroup_path.h"

#include <assert.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(free) char *path = cgroup_path_from_names((const char *)data, size);
	assert(path && path[0] == '/' && strlen(path) <= MAX(size, 1));
	char unit[CGROUP_LABEL_SIZE], container[CGROUP_LABEL_SIZE];
	cgroup_path_unit(path, unit);
	cgroup_path_container(path, container);
	assert(strstr(path, unit) && !strchr(unit, '/'));
	assert(strstr(path, container) && !strchr(container, '/'));
	size_t top = cgroup_path_container_top(path);
	assert(!top || (memmem(path, top, container, 64) && (!path[top] || path[top] == '/')));
	return 0;
}
