/* The cgroup of --cgroup. It is known by its path, because a unit's is made anew at each start. */
#pragma once

#include <limits.h>

#include "base/macro.h"

struct cgroup_scope {
	char path[PATH_MAX];
	int fd;	      /* its number stays the same; -1 for the whole machine */
	int watch_fd; /* readable once a directory has been made on the path; or -1 */
	uint64_t id;
};

/* With an empty @path, for the whole machine. Logs why it fails. Close it in any case. */
int cgroup_scope_open(struct cgroup_scope *scope, const char *path);
void cgroup_scope_close(struct cgroup_scope *scope);

/* Returns whether the path now leads to another cgroup, which has then become the scope. */
bool cgroup_scope_follow(struct cgroup_scope *scope);

/* Opens the file in which the kernel counts the cgroup's CPU time. -1 if there is none. */
int cgroup_scope_open_usage(const struct cgroup_scope *scope);
