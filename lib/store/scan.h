/*
 * Reads parts into a merger, within limits of time and memory. A block or a summary that is damaged
 * costs only what needs it. -EBADMSG means that the store itself is, which salvage.h mends.
 */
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
	part_array gaps; /* where exact samples were found damaged: only segments and extents */
};

void scan_release(struct scan *scan);

/*
 * Adds the samples and spans of @parts that lie in @range. A summary must lie wholly in it.
 * Reorders and changes the array.
 */
int scan_parts(struct scan *scan, struct part *parts, size_t n, struct time_range range);

/*
 * 1 if the summary @part has pooled the stacks of a process that the selector names, or summed
 * values of labels that it needs, or else 0.
 */
int scan_finds_wanted_detail_gone(struct scan *scan, const struct part *part);

/* 1 if the summary @part can be read, and was made of undamaged data, or else 0. */
int scan_finds_summary_whole(struct scan *scan, const struct part *part);
