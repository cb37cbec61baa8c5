/* Adds up the samples of one profile that are alike in all but count and weight. */
#pragma once

#include "profile/import.h"

/*
 * Finds a profile's sums, as their index + 1. It starts zeroed, and is released when the samples
 * change in any other way.
 */
struct sum_index {
	/* Most stacks have one sum, and new ones come in order of id, so this seldom misses a
	 * cache. */
	id_map first_of_stack;
	id_map slots; /* open addressing over the rest */
	size_t n_slots_used;
	size_t n_seen; /* of the samples */
};

int profile_add_to_sum(struct profile *profile, struct sum_index *index,
		       const struct profile_sample *sample);

/* Each begins to fetch what a sample with @stack will need. The second needs the first's. */
static inline void sum_index_prefetch_entry(const struct sum_index *index, uint32_t stack)
{
	if (stack < index->first_of_stack.n)
		prefetch(&index->first_of_stack.items[stack]);
}

static inline void sum_index_prefetch_sum(const struct sum_index *index,
					  const struct profile *profile, uint32_t stack)
{
	if (stack < index->first_of_stack.n && index->first_of_stack.items[stack])
		prefetch(&profile->samples.items[index->first_of_stack.items[stack] - 1]);
}

static inline size_t sum_index_bytes(const struct sum_index *index)
{
	return ARRAY_BYTES(&index->first_of_stack) + ARRAY_BYTES(&index->slots);
}

/* For CLEANUP(sum_index_release). It leaves the index as new. */
void sum_index_release_cleanup(struct sum_index *index);
