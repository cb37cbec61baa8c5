/* Flat sums as a profile, which is good for a summary and a ranking of functions, and no more. */
#pragma once

#include "analysis/flat_sums.h"
#include "analysis/ranking.h"

/* What the samples of a flat profile leave out. Zeroed, it is nothing. */
struct flat_rest {
	ARRAY(struct amount) callees; /* by sample */
	uint64_t n_truncated;	      /* besides those that the samples show */
	uint64_t n_hidden;
};

/* Whether the profile that @rest goes with is flat. One with no samples may pass for either. */
static inline bool is_flat(const struct flat_rest *rest)
{
	return rest->callees.n;
}

/* For CLEANUP(flat_rest_release). */
static inline void flat_rest_release_cleanup(struct flat_rest *rest)
{
	ARRAY_RELEASE(&rest->callees);
}

/*
 * Gives @profile a sample for each function, which may have no count. @sums are flattened, for one
 * view. -ERANGE if one is negative or beyond belief. *@ret starts zeroed, and is released in any
 * case.
 */
int add_flat_samples(struct profile *profile, const struct flat_sums *sums, struct flat_rest *ret);

/* As rank_profile() with no base, for a @grouping of functions alone. */
int rank_flat_profile(const struct grouping *grouping, const struct profile *profile,
		      const struct flat_rest *rest, struct call_tree **ret_tree, ranking *ret);
