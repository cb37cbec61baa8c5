/* All the parts of the worker, as its loop and its status see them. */
#pragma once

#include "profd/worker/archive.h"
#include "profd/worker/governor.h"
#include "profd/worker/heap_watch.h"
#include "profd/worker/pipeline.h"
#include "profd/worker/server.h"
#include "profd/worker/shortfall.h"
#include "profd/worker/timers.h"

struct worker {
	struct shared_state *shared;
	struct settings settings;
	struct errands *errands;
	struct rings *rings;
	struct timers timers;
	struct governor governor;
	struct archive archive;
	struct mailbox mailbox;
	struct server server;
	struct pipeline pipeline;
	struct heap_watch heap_watch;
	struct shortfall shortfall;
	int cgroup_usage_fd;
	uint64_t n_events;
	uint64_t n_ticks_read, n_others_read;
};

static inline uint64_t sum_counts(const uint64_t *counts, size_t n)
{
	uint64_t sum = 0;
	for (size_t i = 0; i < n; i++)
		sum += counts[i];
	return sum;
}

static inline uint64_t totals_kept(const struct totals *totals)
{
	return sum_counts(totals->kept, N_UNWIND_STOPS);
}

/* Those that were read and then lost, so not those that found their ring full. */
static inline uint64_t totals_lost(const struct totals *totals)
{
	return sum_counts(totals->lost, N_LOSS_REASONS);
}
