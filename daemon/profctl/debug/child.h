/*
 * A child process for reading debug files. Any user can choose their bytes, and the reader is often
 * root, so the child can only read files and reply, within a limit of time and memory.
 */
#pragma once

#include <seccomp.h>

#include "base/array.h"

enum {
	MAX_CHILDREN = 8,
	STALL_SECONDS = 5, /* in which it gets no work done */
};

/* A zeroed one is idle. */
struct debug_child {
	pid_t pid; /* 0 once it has ended */
	int fd;
	int64_t deadline_ns;
	int64_t cpu_ns, checked_ns;
	unsigned n_idle_seconds;
	/* -ETIME if too slow, -ETIMEDOUT if it stalled. A crash shows only as a short reply. */
	int error;
	ARRAY(char) reply; /* for the caller to release */
};

typedef void debug_task(const void *context, FILE *reply);

/* NULL if memory has run out. */
scmp_filter_ctx debug_child_filter(void);
DEFINE_CLEANUP(scmp_filter_ctx, seccomp_release)

/* A child that cannot be started has ended, with an error. */
void debug_child_start(struct debug_child *child, scmp_filter_ctx filter, int64_t limit_ns,
		       debug_task *task, const void *context);

/* Waits until one of @n, at most MAX_CHILDREN, says more or ends. Returns at once if none runs. */
void debug_children_wait(struct debug_child *children, size_t n);
