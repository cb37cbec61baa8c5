#include "analysis/change.h"

#include <math.h>

/* With two, one in twenty of a long list of unchanged functions would look changed. */
#define STANDARD_ERRORS 3

bool change_is_of_shares(const struct call_tree *tree)
{
	return tree->has_base && (lacks_times(&tree->summaries[SIDE_BASE]) ||
				  lacks_times(&tree->summaries[SIDE_MAIN]));
}

static struct change change_of_share(const struct call_tree *tree, const struct call_cost *cost)
{
	double shares[N_SIDES], one_sample[N_SIDES], common = 0;
	uint64_t n_samples = tree->summaries[SIDE_BASE].count + tree->summaries[SIDE_MAIN].count;
	for (int side = 0; side < N_SIDES; side++) {
		const struct summary *whole = &tree->summaries[side];
		shares[side] = share_of(cost->weight[side], whole->weight);
		one_sample[side] = cost->count[side] ? shares[side] / (double)cost->count[side]
						     : share_of(1, whole->count);
		common += shares[side] * share_of(whole->count, n_samples);
	}
	/* If nothing changed, both sides are binomial counts of one share. */
	double variance =
		common * fmax(1 - common, 0) * (one_sample[SIDE_BASE] + one_sample[SIDE_MAIN]);
	return (struct change){
		.before = shares[SIDE_BASE],
		.after = shares[SIDE_MAIN],
		.noise = STANDARD_ERRORS * sqrt(variance) +
			 fmax(one_sample[SIDE_BASE], one_sample[SIDE_MAIN]),
	};
}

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
	if (change_is_of_shares(tree))
		return change_of_share(tree, cost);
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
	bool is_exact =
		tree->summaries[SIDE_BASE].is_measured || tree->summaries[SIDE_MAIN].is_measured;
	return (struct change){
		.before = rate_of(cost->weight[SIDE_BASE], before_ns, unit),
		.after = rate_of(cost->weight[SIDE_MAIN], after_ns, unit),
		.noise = is_exact ? 0 : STANDARD_ERRORS * sqrt(variance) + coarsest,
	};
}

struct change_order {
	const struct call_tree *tree;
	bool by_total;
};

static int compare_changes(const void *left, const void *right, void *context)
{
	const struct change_order *by = context;
	const struct rank *a = left, *b = right;
	int order = descending(change_size(change_of(by->tree, rank_cost(a, by->by_total))),
			       change_size(change_of(by->tree, rank_cost(b, by->by_total))));
	return order ?: descending(b->group, a->group) ?: descending(b->function, a->function);
}

void ranking_sort_by_change(ranking *ranks, const struct call_tree *tree, bool by_total)
{
	ARRAY_KEEP_IF(rank, ranks,
		      rank_cost(rank, by_total)->count[SIDE_BASE] ||
			      rank_cost(rank, by_total)->count[SIDE_MAIN]);
	struct change_order order = { tree, by_total };
	ARRAY_SORT_R(ranks, compare_changes, &order);
}
