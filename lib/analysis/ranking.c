#include "analysis/ranking.h"

const struct grouping by_function = { .identity = CALLS_BY_NAME_AND_FILE };

/* What is known of one function while the tree is walked. */
struct sighting {
	size_t rank;	  /* index + 1; stale if it belongs to an earlier group */
	uint32_t on_path; /* how often it is among the current node's callers */
};

/* Boyer and Moore's majority vote, which needs no table of all the callers. */
static void vote_for_caller(struct rank *rank, uint32_t caller, uint64_t weight)
{
	if (caller == rank->caller) {
		rank->caller_lead += weight;
	} else if (weight <= rank->caller_lead) {
		rank->caller_lead -= weight;
	} else {
		rank->caller = caller;
		rank->caller_lead = weight - rank->caller_lead;
	}
}

int rank_functions(const struct call_tree *tree, ranking *ret)
{
	CLEANUP(free) struct sighting *sightings = calloc(tree->functions.n, sizeof(*sightings));
	CLEANUP(free) uint32_t *path = calloc(tree->max_depth + 1, sizeof(*path));
	if (!sightings || !path)
		return -ENOMEM;

	uint32_t group = 0, n_on_path = 0;
	size_t first_of_group = 0;
	ARRAY_FOR_EACH(node, &tree->nodes) {
		while (n_on_path > node->depth)
			sightings[path[--n_on_path]].on_path--;
		path[n_on_path++] = node->function;
		struct sighting *sighting = &sightings[node->function];
		bool is_outermost = sighting->on_path++ == 0;

		if (node->depth <= tree->n_groups) {
			group = node - tree->nodes.items;
			first_of_group = ret->n;
			continue;
		}
		if (sighting->rank <= first_of_group) {
			struct rank new_rank = { .group = group, .function = node->function };
			if (ARRAY_PUSH(ret, new_rank) < 0)
				return -ENOMEM;
			sighting->rank = ret->n;
		}
		struct rank *rank = &ret->items[sighting->rank - 1];
		call_cost_add(&rank->self, &node->self);
		if (!is_outermost)
			continue;
		call_cost_add(&rank->total, &node->total);
		size_t caller = node->parent == group ? 0 : sightings[path[node->depth - 1]].rank;
		vote_for_caller(rank, caller,
				node->total.weight[SIDE_MAIN] + node->total.weight[SIDE_BASE]);
	}
	return 0;
}

static int rank_groups(const struct call_tree *tree, ranking *ret)
{
	for (uint32_t i = 0; i < tree->nodes.n; i++) {
		const struct call_node *node = &tree->nodes.items[i];
		struct rank rank = { .group = i, .self = node->total, .total = node->total };
		if (node->depth == tree->n_groups && ARRAY_PUSH(ret, rank) < 0)
			return -ENOMEM;
	}
	return 0;
}

struct call_tree_options tree_options_for(const struct grouping *grouping)
{
	return (struct call_tree_options){
		.keys = &grouping->labels,
		.identity = grouping->identity,
		.shows_files = grouping->identity == CALLS_BY_NAME_AND_FILE,
	};
}

int rank_profile(const struct grouping *grouping, const struct profile *profile,
		 const struct profile *base, struct call_tree **ret_tree, ranking *ret)
{
	const struct call_tree_options options = tree_options_for(grouping);
	int err = call_tree_new(profile, base, &options, ret_tree);
	if (err < 0)
		return err;
	return grouping->identity == CALLS_NONE ? rank_groups(*ret_tree, ret)
						: rank_functions(*ret_tree, ret);
}

static int compare_costs(const struct rank *a, const struct rank *b, bool by_total)
{
	return descending(rank_cost(a, by_total)->weight[SIDE_MAIN],
			  rank_cost(b, by_total)->weight[SIDE_MAIN]);
}

static int compare_ranks(const void *left, const void *right, void *context)
{
	const struct rank *a = left, *b = right;
	const bool *by_total = context;
	int order = compare_costs(a, b, *by_total) ?: compare_costs(a, b, !*by_total);
	return order ?: descending(b->group, a->group) ?: descending(b->function, a->function);
}

void ranking_sort(ranking *ranks, bool by_total)
{
	ARRAY_SORT_R(ranks, compare_ranks, &by_total);
}
