/* Reads parts into a merger, within limits of time and memory. */
#pragma once

#include "profile/merge.h"
#include "store/backlog.h"

struct scan {
	sqlite3 *db; /* in a transaction, or NULL if there are only @unwritten blocks */
	const struct block *unwritten; /* in order, and later than all those in @db */
	size_t n_unwritten;
	const struct selector *selector; /* the merger's */
	struct block_decoder *decoder;
	struct merger *merger;
	enum merge_view view;	 /* of summaries */
	uint32_t ignored_losses; /* of summaries */
	int64_t deadline_ns;	 /* on CLOCK_MONOTONIC; beyond it, -ETIME */
};

/*
 * Adds the samples and spans of @parts that lie in @range. A summary must lie wholly in it.
 * Reorders and changes the array.
 */
int scan_parts(struct scan *scan, struct part *parts, size_t n, struct time_range range);

/* 1 if the summary @part has pooled the stacks of a process that the selector passes, or else 0. */
int scan_pools_process(struct scan *scan, const struct part *part);
