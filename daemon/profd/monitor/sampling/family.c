#include "profd/monitor/sampling/family.h"

#include <sys/mman.h>

#include "abi/family.h"
#include "base/task_state.h"
#include "profd/monitor/files/process_files.h"

/* Returns how many it marked, or a negative errno. */
static int mark_children(volatile uint8_t *family)
{
	CLEANUP(closedir) DIR *all = opendir("/proc");
	if (!all)
		return -errno;
	int n_marked = 0;
	for (const struct dirent *entry; (entry = readdir(all));) {
		unsigned long pid = strtoul(entry->d_name, NULL, 10);
		if (pid && pid < N_POSSIBLE_PIDS && !family[pid] &&
		    family[task_state_read((pid_t)pid).parent]) {
			family[pid] = true;
			n_marked++;
		}
	}
	return n_marked;
}

int family_map(int map_fd, const struct pid_list *roots, volatile uint8_t **ret)
{
	volatile uint8_t *family =
		mmap(NULL, N_POSSIBLE_PIDS, PROT_READ | PROT_WRITE, MAP_SHARED, map_fd, 0);
	if (family == MAP_FAILED)
		return -errno;
	for (size_t i = 0; i < roots->n; i++)
		family[roots->items[i]] = true;
	/* A child may have a lower pid than its parent, or be forked before that is marked. */
	int result;
	while ((result = mark_children(family)) > 0)
		;
	if (result < 0)
		family_unmap(family);
	else
		*ret = family;
	return result;
}

void family_unmap(volatile uint8_t *family)
{
	if (family)
		munmap((void *)family, N_POSSIBLE_PIDS);
}
