/* A cgroup that holds one command and nothing else, so that its shortest process is sampled. */
#pragma once

struct private_cgroup {
	char *parent; /* the caller's own cgroup directory */
	char *path;   /* NULL until it exists */
};

/* Makes it below the caller's own cgroup, whose limits still apply. Returns an exit status. */
int private_cgroup_create(struct private_cgroup *cgroup);

/* Moves the calling process in. Returns 0 or a negative errno. */
int private_cgroup_enter(const struct private_cgroup *cgroup);

/* Signals each process in it, or in a cgroup below it. */
void private_cgroup_signal(const struct private_cgroup *cgroup, int signal);

/* Whatever still runs in it goes on running, in the parent. Does nothing if it does not exist. */
void private_cgroup_remove(struct private_cgroup *cgroup);
