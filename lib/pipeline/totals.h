/* What became of the samples. The worker keeps it where its successor will find it. */
#pragma once

#include "profile/event_spec.h"
#include "unwind/snapshot.h"

enum loss_reason {
	LOSS_OUT_OF_MEMORY,
	LOSS_WORKER_RESTART,
	N_LOSS_REASONS,
};

/* Each sample that is read from a ring is pending, or else in @kept or @lost. */
struct totals {
	uint64_t read;
	uint64_t kept[N_UNWIND_STOPS];
	uint64_t lost[N_LOSS_REASONS];
	uint64_t kept_by_event[MAX_EVENT_SPECS];
	uint64_t compared;
	uint64_t disagreed;
	uint64_t stack_bytes;
	uint64_t lost_side_band_events;
	/* These are no samples. The lost ones are forks, execs and exits. */
	uint64_t starts, exits, lost_lifetimes;
	/* These samples are in no other count, so that they do not blur the figures of CPU time. */
	struct {
		uint64_t read, kept, lost;
	} growth;

	uint64_t skipped; /* by the kernel, and so never read */
	/* Kept, and then never written. */
	uint64_t dropped;
	uint64_t died_unwritten;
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

static inline uint64_t totals_pending_growth(const struct totals *totals)
{
	return totals->growth.read - totals->growth.kept - totals->growth.lost;
}

/* Those that were read and then lost, so not those that found their ring full. */
static inline uint64_t totals_lost(const struct totals *totals)
{
	return sum_counts(totals->lost, N_LOSS_REASONS);
}
