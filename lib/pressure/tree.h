/* The v2 cgroups in scope, as they were when each was last read. */
#pragma once

#include <sys/types.h>

#include "pressure/counts.h"

/* The v1 cgroup that a cgroup answers for, in one hierarchy. */
struct v1_link {
	char *directory; /* or NULL */
	ino_t inode;
	int64_t retry_ns; /* its processes were in one that others share: when to look again */
};

/* A v1 cgroup in which a reading found processes of other units than the one at hand. */
struct shared_v1 {
	ino_t inode;
	int64_t read_ns;
	size_t n_outsiders;
};

struct cgroup {
	char *directory;
	ino_t inode; /* another one means that it was made again; 0 until it is read */
	nlink_t n_links;
	uid_t owner;
	bool has_unit;	   /* in its path */
	bool starts_unit;  /* the cgroup above is not of that unit, or is out of scope */
	bool is_from_zero; /* it was made since the last reading, so all its counts are news */
	bool is_listed;	   /* @children had all of them at the last listing */
	bool is_gone;
	bool is_delegated;  /* a user may have made it */
	int64_t read_ns;    /* the last reading that opened any of its files */
	int64_t remade_ns;  /* and the last that found it made again */
	int64_t refresh_ns; /* when it is read however idle it is */
	int64_t due_ns;	    /* the soonest of those at or below it; 0 while any of them is active */
	ARRAY(struct cgroup *) children; /* by name */
	struct v1_link v1[N_V1_HIERARCHIES];

	struct counts last;
	/* What it counted and its children have not. Below zero if they were read later, and more.
	 */
	int64_t unexplained[N_MEASURES];
	/* The latest differences and level, without its children's and with them. */
	uint64_t own[N_MEASURES], total[N_MEASURES];
};

struct cgroup_tree {
	char proc[PATH_MAX];
	struct cgroup_mounts mounts;
	bool is_whole_machine;
	uint32_t measures_on;
	size_t n_cgroups, n_delegated, max_cgroups;
	struct cgroup *top;
	int64_t now_ns;
	struct shared_v1 last_shared[N_V1_HIERARCHIES];
};

/* Of the one at @directory, below @parent if that is not NULL. NULL if memory runs out. */
struct cgroup *cgroup_new(struct cgroup_tree *tree, const struct cgroup *parent,
			  const char *directory);
void cgroup_free(struct cgroup_tree *tree, struct cgroup *cgroup);

/* Its path as a label has it. */
void cgroup_label_path(const struct cgroup_tree *tree, const struct cgroup *cgroup,
		       char path[PATH_MAX]);

/* Adds the children that are new, as far as the limit allows, and marks those that are gone. */
void cgroup_list_children(struct cgroup_tree *tree, struct cgroup *cgroup);
