/* What the kernel tells of processes and of its own code, beside the samples. */
#pragma once

#include <linux/perf_event.h>

#include "proc/maps.h"

enum side_event_kind {
	SIDE_OTHER, /* such as a thread's beginning, or a new name */
	SIDE_MAP,
	SIDE_EXEC,
	SIDE_FORK,
	SIDE_EXIT, /* of the main thread; others may go on */
	SIDE_LOSS, /* of events, up to its time */
	SIDE_KERNEL_CODE,
	SIDE_KERNEL_CODE_GONE,
};

struct side_event {
	enum side_event_kind kind;
	int64_t time_ns;
	uint32_t pid; /* 0 outside our pid namespace, as is the next */
	uint32_t parent_pid;
	uint64_t n_lost; /* 0 if the kernel has yet to say */
	/* For the kernel's code too, whose name is the path. */
	struct reported_mapping mapping;
};

/* The result borrows from @header. */
struct side_event side_event_decode(const struct perf_event_header *header, int64_t time_ns);
