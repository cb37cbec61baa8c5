/*
 * The events "starts" and "exits": counts with labels and no stack. A fork is held back for a
 * while, so that with its exec it makes one start, of the new program. In a storm they are summed,
 * as pid 0.
 */
#pragma once

#include "pipeline/labels/labels.h"
#include "pipeline/totals.h"

enum {
	MAX_LIFETIME_SUMS = 256
};

/* Each has its own allowance of pids, so that a storm of the others does not hide who failed. */
enum lifetime_kind {
	LIFETIME_START,
	LIFETIME_SUCCESS,
	LIFETIME_FAILURE,
	N_LIFETIME_KINDS,
};

/* Zeroed but for the first three fields, it is ready. */
struct lifetimes {
	struct live_table *live;
	struct labels *labels;
	struct totals *totals;
	struct held_fork *forks; /* by pid, the oldest first */
	int64_t spent_until_ns[N_LIFETIME_KINDS];
	size_t n_sums;
	struct profile_sample sums[MAX_LIFETIME_SUMS]; /* with the live table's ids */
};

/* Applies @record to @runs, as runs_apply() does, and counts what it tells of. */
void lifetimes_add(struct lifetimes *lifetimes, struct runs *runs, const struct run_record *record,
		   const struct run_names *names);

/* Counts the forks that have waited long enough for an exec by @now_ns. */
void lifetimes_advance(struct lifetimes *lifetimes, int64_t now_ns);

/* Puts the sums in the live table. It must come before that is replaced. */
void lifetimes_flush(struct lifetimes *lifetimes);
