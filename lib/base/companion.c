#include "base/companion.h"

#include <string.h>

int companion_find(const char *name, const char *directory, char ret_path[PATH_MAX])
{
	CLEANUP(free) char *home = realpath("/proc/self/exe", NULL);
	if (!home)
		return -errno;
	*strrchr(home, '/') = '\0';
	const char *const places[] = { ".", directory };
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		char path[PATH_MAX];
		snprintf(path, sizeof(path), "%s/%s/%s", home, places[i], name);
		if (realpath(path, ret_path))
			return 0;
	}
	return -ENOENT;
}
