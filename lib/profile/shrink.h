/*
 * Brings a profile within a size by giving up detail, and never weight. Each round coarsens what
 * takes the most room: stacks, free-form labels, processes or times. A function's own time, and the
 * totals of programs and units, are the last to go. The profile's losses say what went.
 */
#pragma once

#include "profile/levels.h"

/*
 * The most memory that @profile's records can touch, with their indexes. Unlike profile_bytes(), it
 * does not hang on how the tables grew.
 */
static inline size_t profile_size(const struct profile *profile)
{
	enum {
		INDEX_BYTES = 4 * sizeof(uint32_t) /* an index is at least a quarter full */
	};
	return profile->strings.text.n +
	       profile->strings.offsets.n * (sizeof(uint32_t) + INDEX_BYTES) +
	       profile->files.n * (sizeof(struct profile_file) + INDEX_BYTES) +
	       profile->frames.n * (sizeof(struct profile_frame) + INDEX_BYTES) +
	       profile->nodes.n * (sizeof(struct profile_node) + INDEX_BYTES) +
	       profile->labels.n * (sizeof(struct profile_labels) + INDEX_BYTES) +
	       profile->samples.n * (sizeof(struct profile_sample) + INDEX_BYTES) +
	       profile->spans.n * sizeof(struct profile_span);
}

/* Carries over from one call to the next, for a profile that grows in between. */
struct shrinking {
	bool leaves_tallies;	/* as all must that is stored: see fold.h */
	bool folds_rare_leaves; /* as a summary does, to keep more of the callers */
	int64_t step_ns;	/* of the question */

	bool has_dropped_addresses;
	int64_t grain_ns; /* times are rounded down to a multiple of this, unless it is 0 */
};

/* A snapshot keeps its time, by which it is told from the next. */
static inline void shrinking_round_time(const struct shrinking *shrinking,
					const struct profile *profile,
					struct profile_sample *sample)
{
	if (UNLIKELY(shrinking->grain_ns) &&
	    !labels_are_of_level(&profile->labels.items[sample->labels]))
		sample->time_ns -= sample->time_ns % shrinking->grain_ns;
}

/*
 * Replaces *@profile by one of at most @max_size, or as near as can be. That takes up to its own
 * size besides. After a failure *@profile is only fit to free.
 */
int profile_shrink(struct profile **profile, size_t max_size, struct shrinking *shrinking);
