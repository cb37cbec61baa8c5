#include "analysis/flat_profile.h"

/* Far more than any fleet takes, yet quick to deal out in 32-bit counts. */
#define MAX_COUNT (1ULL << 44)

static bool is_credible(struct amount amount)
{
	return amount.count <= MAX_COUNT && (amount.count || !amount.weight);
}

static bool is_truncated(const struct profile *profile, uint32_t stack)
{
	while (stack && stack_leaf(profile, stack)->kind != FRAME_TRUNCATED)
		stack = profile->nodes.items[stack].parent;
	return stack;
}

static int add_samples(struct profile *profile, const struct flat_key *key, struct flat_cost cost,
		       struct flat_rest *rest)
{
	if (is_truncated(profile, key->stack))
		rest->n_truncated += cost.callees.count;
	do {
		struct profile_sample sample = { .time_ns = profile->start_ns,
						 .count = MIN(cost.self.count, UINT32_MAX),
						 .stack = key->stack,
						 .event = key->event,
						 .cpu = CPU_UNKNOWN };
		sample.weight =
			(unsigned __int128)cost.self.weight * sample.count / (cost.self.count ?: 1);
		if (ARRAY_PUSH(&profile->samples, sample) < 0 ||
		    ARRAY_PUSH(&rest->callees, cost.callees) < 0)
			return -ENOMEM;
		cost = (struct flat_cost){ .self = { cost.self.count - sample.count,
						     cost.self.weight - sample.weight } };
	} while (cost.self.count);
	return 0;
}

int add_flat_samples(struct profile *profile, const struct flat_sums *sums, struct flat_rest *ret)
{
	uint64_t n_samples = 0;
	for (size_t i = 0; i < sums->keys.n; i++) {
		const struct flat_key *key = &sums->keys.items[i];
		const struct flat_cost *cost = &sums->costs.items[i];
		if (!is_credible(cost->self) || !is_credible(cost->callees))
			return -ERANGE;
		if (key->kind == FLAT_HIDDEN)
			ret->n_hidden += cost->self.count;
		if (key->kind == FLAT_HIDDEN || key->kind == FLAT_UNSEEN)
			continue;
		n_samples += cost->self.count;
		int err = n_samples > MAX_COUNT ? -ERANGE : add_samples(profile, key, *cost, ret);
		if (err < 0)
			return err;
	}
	return 0;
}

int rank_flat_profile(const struct grouping *grouping, const struct profile *profile,
		      const struct flat_rest *rest, struct call_tree **ret_tree, ranking *ret)
{
	struct call_tree_options options = tree_options_for(grouping);
	int err =
		call_tree_new(profile, NULL, &options, ret_tree) ?: rank_functions(*ret_tree, ret);
	if (err < 0)
		return err;

	const struct call_tree *tree = *ret_tree;
	CLEANUP(free) struct function_state {
		struct call_cost callees;
		size_t last_sample; /* + 1 */
	} *functions = calloc(tree->functions.n, sizeof(*functions));
	if (!functions)
		return -ENOMEM;
	for (size_t i = 0; i < rest->callees.n; i++) {
		const struct call_cost cost = { .weight[SIDE_MAIN] = rest->callees.items[i].weight,
						.count[SIDE_MAIN] = rest->callees.items[i].count };
		for (uint32_t node = tree->sample_nodes[SIDE_MAIN].items[i]; node;
		     node = tree->nodes.items[node].parent) {
			struct function_state *function =
				&functions[tree->nodes.items[node].function];
			if (function->last_sample != i + 1)
				call_cost_add(&function->callees, &cost);
			function->last_sample = i + 1;
		}
	}
	ARRAY_FOR_EACH(rank, ret) {
		call_cost_add(&rank->total, &functions[rank->function].callees);
		rank->caller = 0;
	}
	return 0;
}
