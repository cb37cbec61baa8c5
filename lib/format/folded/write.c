/* Folded stacks, as flamegraph.pl reads them. */
#include "analysis/call_tree.h"
#include "base/clock.h"
#include "format/writers.h"

/* A stream's own buffer would cost a system call for every few lines. */
#define WRITE_SIZE (64 * KIB)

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

/* What each function adds to a line, from its semicolon on. */
struct pieces {
	struct buffer text;
	size_t *starts; /* by function, and then the end */
};

static void pieces_release_cleanup(struct pieces *pieces)
{
	buffer_release_cleanup(&pieces->text);
	free(pieces->starts);
}

static int make_pieces(const struct call_tree *tree, struct pieces *pieces)
{
	pieces->starts = calloc(tree->functions.n + 1, sizeof(*pieces->starts));
	if (!pieces->starts)
		return -ENOMEM;
	for (size_t id = 0; id < tree->functions.n; id++) {
		const char *name = call_name(tree, id);
		put_text(&pieces->text, ";");
		put_text(&pieces->text, *name ? name : UNKNOWN_NAME);
		put_text(&pieces->text, call_kind_suffix(tree->functions.items[id].kind));
		pieces->starts[id + 1] = pieces->text.bytes.n;
	}
	return pieces->text.failed ? -ENOMEM : 0;
}

/* printf() would take longer than all the rest of the line. */
static void put_line_end(struct buffer *out, uint64_t weight)
{
	char text[sizeof(" 18446744073709551615\n")], *end = text + sizeof(text), *start = end;
	*--start = '\n';
	do
		*--start = (char)('0' + weight % 10);
	while (weight /= 10);
	*--start = ' ';
	put_raw(out, start, end - start);
}

int write_folded(const struct profile *profile, UNUSED const struct format_options *options,
		 FILE *out)
{
	const struct call_tree_options by_comm = { .keys = &BY_COMM, .style = TEXT_FOLDED };
	CLEANUP(call_tree_free) struct call_tree *tree = NULL;
	CLEANUP(pieces_release) struct pieces pieces = { 0 };
	int err = call_tree_new(profile, NULL, &by_comm, &tree) ?: make_pieces(tree, &pieces);
	if (err)
		return err;
	CLEANUP(free) size_t *ends = calloc(tree->max_depth + 1, sizeof(*ends));
	if (!ends)
		return -ENOMEM;

	/* Nodes come depth first, so a line keeps the start of the one before. */
	CLEANUP(buffer_release) struct buffer line = { 0 };
	CLEANUP(buffer_release) struct buffer lines = { 0 };
	for (size_t i = 1; i < tree->nodes.n; i++) {
		const struct call_node *node = &tree->nodes.items[i];
		const size_t *piece = &pieces.starts[node->function];
		line.bytes.n = ends[node->depth - 1];
		put_raw(&line, pieces.text.bytes.items + piece[0], piece[1] - piece[0]);
		if (line.failed)
			return -ENOMEM;
		ends[node->depth] = line.bytes.n;
		if (node->self.count[SIDE_MAIN]) {
			put_raw(&lines, line.bytes.items + 1, line.bytes.n - 1);
			put_line_end(&lines, line_weight(&tree->summaries[SIDE_MAIN], &node->self));
		}
		if (lines.bytes.n >= WRITE_SIZE || (lines.bytes.n && i + 1 == tree->nodes.n)) {
			fwrite(lines.bytes.items, 1, lines.bytes.n, out);
			lines.bytes.n = 0;
		}
	}
	return lines.failed ? -ENOMEM : 0;
}
