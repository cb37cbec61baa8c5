/*
 * Filtering and merging: a merger copies what a selector passes from any number of profiles into a
 * new one, and sums the samples that are alike within a step. Each record of a source is looked at
 * once, and only those that a passing sample needs are copied. Of a level (see levels.h), each step
 * keeps the latest snapshots.
 */
#pragma once

#include "profile/range.h"
#include "profile/selector.h"

/* A summary tells of light processes twice (see fold.h), and an answer takes one telling. */
enum merge_view {
	VIEW_STACKS,
	VIEW_PROCESSES,
	VIEW_BOTH, /* to make another summary */
};

struct merge_part {
	struct time_range range; /* which samples and spans: this replaces the selector's range */
	bool is_window;		 /* the samples are sums over all of @range */
	enum merge_view view;
	uint32_t ignored_losses; /* those of the source that do not bear on the question */
};

struct merger;

/* Borrows @selector. */
struct merger *merger_new(const struct selector *selector);
void merger_free(struct merger *merger);
DEFINE_CLEANUP(struct merger *, merger_free)

/* The largest answer to @selector, by profile_size(), however much memory there is. */
size_t answer_size_limit(const struct selector *selector);

/*
 * Keeps the result within @max_size and answer_size_limit(), by giving up detail: see shrink.h. At
 * its peak the merger then holds MERGER_PEAK_FACTOR times as much. merger_add() fails with -E2BIG
 * only if the bare totals do not fit.
 */
enum {
	MERGER_PEAK_FACTOR = 2
};
void merger_set_limit(struct merger *merger, uint64_t max_size);

/* From now on, folds rare and deep stacks as they come. Reaching the limit does so too. */
void merger_ration_nodes(struct merger *merger);

/* Calls share the ids of one source, whose tables may grow, until merger_forget_source(). */
int merger_add(struct merger *merger, const struct profile *source, const struct merge_part *part);
void merger_forget_source(struct merger *merger);

/* Data of that time cannot be read. The result still covers it, so that it shows as a gap. */
void merger_note_damage(struct merger *merger, struct time_range range);

/* The memory that the result holds so far. */
size_t merger_bytes(const struct merger *merger);

/*
 * The result, which the caller frees; only merger_free() may follow. It covers @range, with an
 * open end (0 or INT64_MAX) drawn in to the data. Its spans are in order.
 */
struct profile *merger_finish(struct merger *merger, struct time_range range);

/* What @selector passes of one profile. */
int profile_select(const struct profile *source, const struct selector *selector,
		   struct profile **ret);
