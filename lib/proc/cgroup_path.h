/* What the path of a cgroup says about its processes. */
#pragma once

#include "base/macro.h"

enum {
	CGROUP_LABEL_SIZE = 256
};

/* Joins NUL-terminated names, innermost first and ended by an empty one. The caller frees it. */
char *cgroup_path_from_names(const char *names, size_t size);

/* The innermost systemd unit, or "". */
void cgroup_path_unit(const char *path, char unit[CGROUP_LABEL_SIZE]);

/* The id of the innermost container, or "". */
void cgroup_path_container(const char *path, char container[CGROUP_LABEL_SIZE]);

/*
 * The length of the path of that container's topmost cgroup. 0 if no engine's id names it, or if it
 * lies in another container, which could have given it any id.
 */
size_t cgroup_path_container_top(const char *path);
