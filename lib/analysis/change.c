#include "analysis/change.h"

#include <math.h>

/* With two, one in twenty of a long list of unchanged functions would look changed. */
#define STANDARD_ERRORS 3

/* The rate that one sample stands for on @side. */
static double rate_of_one_sample(const struct call_tree *tree, const struct call_cost *cost,
				 enum call_side side)
{
	const struct summary *summaries = tree->summaries;
	const struct summary *known = &summaries[summaries[side].count ? side : !side];
	double weight = cost->count[side] ? share_of(cost->weight[side], cost->count[side])
					  : share_of(known->weight, known->count);
	return weight * rate_of(1, summaries[side].covered_ns, call_tree_unit(tree));
}

struct change change_of(const struct call_tree *tree, const struct call_cost *cost)
{
	enum event_unit unit = call_tree_unit(tree);
	int64_t before_ns = tree->summaries[SIDE_BASE].covered_ns;
	int64_t after_ns = tree->summaries[SIDE_MAIN].covered_ns;

	/* If nothing changed, both sides are Poisson counts of one rate. */
	double common = rate_of(cost->weight[SIDE_BASE] + cost->weight[SIDE_MAIN],
				before_ns + after_ns, unit);
	double variance = common * (rate_of_one_sample(tree, cost, SIDE_BASE) +
				    rate_of_one_sample(tree, cost, SIDE_MAIN));
	/* Counts are whole, so that one sample more or less never proves anything. */
	double coarsest = fmax(rate_of_one_sample(tree, cost, SIDE_BASE),
			       rate_of_one_sample(tree, cost, SIDE_MAIN));
	return (struct change){
		.before = rate_of(cost->weight[SIDE_BASE], before_ns, unit),
		.after = rate_of(cost->weight[SIDE_MAIN], after_ns, unit),
		.noise = STANDARD_ERRORS * sqrt(variance) + coarsest,
	};
}
