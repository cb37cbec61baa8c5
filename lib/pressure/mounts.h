/* Where the cgroup hierarchies are mounted. */
#pragma once

#include <limits.h>

#include "base/macro.h"

#define HIDDEN_CGROUPS_WARNING \
	"A cgroup namespace hides the host's cgroups, so throttling, stalls and memory are not measured. Mount the host's /sys/fs/cgroup there."

enum hierarchy {
	HIERARCHY_CPU_V1,
	HIERARCHY_MEMORY_V1,
	N_V1_HIERARCHIES,
	HIERARCHY_V2 = N_V1_HIERARCHIES,
	N_HIERARCHIES,
};

struct cgroup_mount {
	char directory[PATH_MAX]; /* "" if it is not mounted */
	char root[PATH_MAX];	  /* the path of the cgroup that is there; "" for the top one */
	bool hides_top;		  /* it is a cgroup namespace's, so @root is not known */
};

struct cgroup_mounts {
	struct cgroup_mount of[N_HIERARCHIES];
};

/*
 * Takes the first mount of each hierarchy from self/mountinfo in @proc. That of v2 must hold the
 * directory @scope, unless that is "", and gives way to the first that shows the top.
 */
void cgroup_mounts_find(const char *proc, const char *scope, struct cgroup_mounts *ret);

static inline bool cgroup_mount_shows_top(const struct cgroup_mount *mount)
{
	return *mount->directory && !*mount->root && !mount->hides_top;
}

/* Whether the @list of words, with commas or spaces between them, has a v1 hierarchy's controller.
 */
bool lists_controller(const char *list, enum hierarchy hierarchy);

/* What follows @directory in @path: "" or "/a/b". NULL if @path is not at or below it. */
const char *path_below(const char *path, const char *directory);
