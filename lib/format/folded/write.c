/* Folded stacks, as flamegraph.pl reads them. */
#include <inttypes.h>

#include "analysis/call_tree.h"
#include "base/clock.h"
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
	/* Another tool's samples may weigh anything. */
	if (!summary->shortest_period)
		return weight;
	/* A counter's sample may stand for several. */
	if (summary->unit == UNIT_COUNT || summary->shortest_period != summary->longest_period)
		return divide_rounding(weight, summary->shortest_period);
	return cost->count[SIDE_MAIN];
}

int write_folded(const struct profile *profile, UNUSED const struct format_options *options,
		 FILE *out)
{
	const struct call_tree_options by_comm = { .keys = &BY_COMM, .style = TEXT_FOLDED };
	CLEANUP(call_tree_free) struct call_tree *tree = NULL;
	int err = call_tree_new(profile, NULL, &by_comm, &tree);
	if (err < 0)
		return err;
	CLEANUP(free) size_t *ends = calloc(tree->max_depth + 1, sizeof(*ends));
	if (!ends)
		return -ENOMEM;

	/* Nodes come depth first, so a line keeps the start of the one before. */
	CLEANUP(buffer_release) struct buffer line = { 0 };
	for (size_t i = 1; i < tree->nodes.n; i++) {
		const struct call_node *node = &tree->nodes.items[i];
		const char *name = call_name(tree, node->function);
		line.bytes.n = ends[node->depth - 1];
		put_text(&line, node->depth > 1 ? ";" : "");
		put_text(&line, *name ? name : UNKNOWN_NAME);
		put_text(&line, call_kind_suffix(tree->functions.items[node->function].kind));
		if (line.failed)
			return -ENOMEM;
		ends[node->depth] = line.bytes.n;
		if (!node->self.count[SIDE_MAIN])
			continue;
		fwrite(line.bytes.items, 1, line.bytes.n, out);
		fprintf(out, " %" PRIu64 "\n",
			line_weight(&tree->summaries[SIDE_MAIN], &node->self));
	}
	return 0;
}
