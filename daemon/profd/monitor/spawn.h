/* Starts a worker with its opener, and learns from one that died. */
#pragma once

#include "profd/monitor/sampling/sampler.h"
#include "profd/monitor/service_setup.h"

struct spawner {
	const struct settings *settings;
	const struct service_setup *service;
	const struct cgroup_scope *scope;
	const struct sampler *sampler;
	int shared_fd;
	struct shared_state *shared;
	int64_t started_ns;
	uint32_t n_spawned;
	pid_t opener; /* the present worker's, or 0 */
};

/* Fills in all but the first four fields. */
int spawner_open(struct spawner *spawner);

/* The worker sends one byte on the control socket when it is sampling, and stops when it closes. */
int spawner_start(struct spawner *spawner, pid_t *ret_pid, int *ret_control_fd);

/* One that a file system holds is left for a later waitpid(). */
void spawner_end_opener(struct spawner *spawner);

/* Blames the files that a worker was parsing when @signal ended it. */
void spawner_blame_files(struct spawner *spawner, int signal);
