/*
 * How a cost differs between the two sides of a call tree. Rates are those of rate_of().
 * If a side does not say what time it covers, shares of each side's whole take their place.
 */
#pragma once

#include "analysis/ranking.h"

struct change {
	double before;
	double after;
	double noise; /* sampling alone makes a larger difference about 3 times in 1,000 */
};

bool change_is_of_shares(const struct call_tree *tree);
struct change change_of(const struct call_tree *tree, const struct call_cost *cost);

/*
 * The largest change comes first. Unless @by_total, it leaves out the functions that only call
 * others.
 */
void ranking_sort_by_change(ranking *ranks, const struct call_tree *tree, bool by_total);

static inline double change_size(struct change change)
{
	return __builtin_fabs(change.after - change.before);
}

static inline bool change_is_noise(struct change change)
{
	return change_size(change) <= change.noise;
}
