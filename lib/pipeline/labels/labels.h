/* Gives a sample its labels: the task, its program, and the cgroup with its unit and container. */
#pragma once

#include "pipeline/labels/containers.h"
#include "proc/runs.h"
#include "profile/live_table.h"

struct labels *labels_new(struct sampler_control *control, uint32_t host_id,
			  struct containers *containers);

/* Takes the names that come with a cgroup's first sample. */
void labels_learn_cgroup(struct labels *labels, uint64_t id, const char *names, size_t size);

/* The id of the task's labels. @run may be NULL. @executed_ns is its process's, or 0. */
int labels_get(struct labels *labels, struct live_table *live, const struct sample_task *task,
	       struct run *run, int64_t executed_ns);
