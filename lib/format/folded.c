/* Folded stacks, as flamegraph.pl reads them. */
#include <inttypes.h>

#include "base/clock.h"
#include "format/call_tree.h"
#include "format/writers.h"

static uint64_t divide_rounding(uint64_t value, uint64_t divisor)
{
	return value / divisor + (value % divisor > (divisor - 1) / 2);
}

static uint64_t line_weight(const struct summary *summary, const struct call_cost *cost)
{
	uint64_t weight = cost->weight[SIDE_MAIN];
	if (summary->unit == UNIT_BYTES || summary->unit == UNIT_HELD_BYTES ||
	    (summary->unit == UNIT_COUNT && summary->longest_period <= 1))
		return weight;
	if (summary->unit == UNIT_WAIT_NS)
		return divide_rounding(weight, NS_PER_US);
	/* A counter's sample may stand for several. */
	if (summary->shortest_period &&
	    (summary->unit == UNIT_COUNT || summary->shortest_period != summary->longest_period))
		return divide_rounding(weight, summary->shortest_period);
	return cost->count[SIDE_MAIN];
}

int write_folded(const struct profile *profile, UNUSED const struct format_options *options,
		 FILE *out)
{
	const struct call_tree_options by_comm = {
		.group_keys = (const char *const[]){ "comm" },
		.n_group_keys = 1,
		.style = TEXT_FOLDED,
	};
	CLEANUP(call_tree_free) struct call_tree *tree = NULL;
	int err = call_tree_new(profile, NULL, &by_comm, &tree);
	if (err < 0)
		return err;
	CLEANUP(free) uint32_t *path = calloc(tree->max_depth + 1, sizeof(*path));
	if (!path)
		return -ENOMEM;

	ARRAY_FOR_EACH(node, &tree->nodes) {
		path[node->depth] = node->function;
		if (!node->self.count[SIDE_MAIN])
			continue;
		for (uint32_t depth = 1; depth <= node->depth; depth++) {
			const char *name = call_name(tree, path[depth]);
			fputs(*name ? name : UNKNOWN_NAME, out);
			fputs(call_kind_suffix(tree->functions.items[path[depth]].kind), out);
			fputc(depth < node->depth ? ';' : ' ', out);
		}
		fprintf(out, "%" PRIu64 "\n",
			line_weight(&tree->summaries[SIDE_MAIN], &node->self));
	}
	return 0;
}
