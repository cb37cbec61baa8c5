/* profctl query: the hottest stacks. */
#include "format/text/units.h"
#include "profctl/cli/message.h"
#include "profctl/print/rows.h"

#define INDENT "    "

struct query_options {
	struct row_options rows;
	struct key_list by;
	size_t depth;
};

static const struct flag flags[] = {
	{ 0, "by", "LABELS", "keep stacks apart by these (default: comm)", flag_keys,
	  offsetof(struct query_options, by) },
	{ 0, "depth", "N", "print N frames of a stack, or 'all' (default: 20)", flag_limit,
	  offsetof(struct query_options, depth) },
	LIMIT_FLAG(struct query_options, "at most N stacks, or 'all' (default: 5)"),
	JSON_FLAG(struct query_options),
	{ 0 },
};

static const struct command_help help = {
	"Lists the hottest stacks, each from the running function out to its callers.\n"
	"Labels: " KEYS_HELP ".",
	"  profctl query --comm postgres\n"
	"  profctl query --focus '^memcpy' -n 3 --depth all\n",
};

static int compare_stacks(const void *left, const void *right, void *context)
{
	const struct call_node *nodes = context;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	return descending(nodes[a].self.weight[SIDE_MAIN], nodes[b].self.weight[SIDE_MAIN])
		       ?: descending(b, a);
}

static json_t *frames_json(const struct call_tree *tree, uint32_t leaf)
{
	json_auto_t *frames = json_array();
	for (const struct call_node *node = &tree->nodes.items[leaf]; node->depth > tree->n_groups;
	     node = &tree->nodes.items[node->parent]) {
		const char *file = call_file(tree, node->function);
		json_t *frame = json_pack(
			"{ss ss ss*}", "function", call_name(tree, node->function), "kind",
			call_kind_name(tree->functions.items[node->function].kind), "file",
			*file ? file : NULL);
		if (json_array_append_new(frames, frame) < 0)
			return NULL;
	}
	return TAKE(frames);
}

static json_t *stack_json(const struct call_tree *tree, uint32_t leaf, const struct key_list *keys)
{
	const struct summary *summary = &tree->summaries[SIDE_MAIN];
	const struct call_cost *cost = &tree->nodes.items[leaf].self;
	uint64_t weight = cost->weight[SIDE_MAIN];
	return json_pack("{so sI sI sf so? so}", "labels", node_labels_json(tree, leaf, keys),
			 "samples", (json_int_t)cost->count[SIDE_MAIN], "weight",
			 (json_int_t)weight, "share", share_of(weight, summary->weight), "cores",
			 cores_json(weight, summary->covered_ns, summary->unit), "frames",
			 frames_json(tree, leaf));
}

static void print_stack_cost(const json_t *row, enum event_unit unit)
{
	printf("%s, %s", percent_text(json_number_value(json_object_get(row, "share"))).text,
	       weight_text(json_integer_value(json_object_get(row, "weight")), unit).text);
	print_labels(json_object_get(row, "labels"));
}

static void print_frames(const json_t *frames, size_t depth)
{
	size_t n = json_array_size(frames), width = terminal_width();
	for (size_t i = 0; i < MIN(n, depth); i++) {
		const json_t *frame = json_array_get(frames, i);
		const char *remark = kind_remark(json_string_value(json_object_get(frame, "kind")));
		size_t taken = strlen(INDENT) + strlen(remark);
		fputs(INDENT, stdout);
		text_write_cut(stdout, json_string_value(json_object_get(frame, "function")),
			       TEXT_LINE, width > taken ? width - taken : SIZE_MAX);
		puts(remark);
	}
	if (n > depth)
		printf(INDENT "(%zu more; '--depth all' shows them)\n", n - depth);
}

static int print_stacks(const struct query_options *options, const struct answer *answer)
{
	const struct call_tree_options shape = {
		.keys = &options->by,
		.identity = CALLS_BY_NAME_AND_FILE,
	};
	CLEANUP(call_tree_free) struct call_tree *tree = NULL;
	if (call_tree_new(answer->profile, NULL, &shape, &tree) < 0)
		return FAIL_NO_MEMORY();
	CLEANUP(array) ARRAY(uint32_t) leaves = { 0 };
	for (uint32_t node = 0; node < tree->nodes.n; node++)
		if (tree->nodes.items[node].self.count[SIDE_MAIN] && ARRAY_PUSH(&leaves, node) < 0)
			return FAIL_NO_MEMORY();
	ARRAY_SORT_R(&leaves, compare_stacks, tree->nodes.items);

	json_auto_t *rows = json_array();
	for (size_t i = 0; i < MIN(leaves.n, options->rows.limit); i++)
		if (add_row(rows, stack_json(tree, leaves.items[i], &options->by)))
			return EXIT_FAILURE;
	if (options->rows.json)
		return print_json(rows_json(answer, rows, leaves.n));

	shorten_rows(rows, answer->profile);
	for (size_t i = 0; i < json_array_size(rows); i++) {
		fputc('\n', i ? stdout : stderr);
		print_stack_cost(json_array_get(rows, i), answer->summary.unit);
		print_frames(json_object_get(json_array_get(rows, i), "frames"), options->depth);
	}
	note_hidden_rows(rows, leaves.n);
	return 0;
}

int verb_query(struct selection *selection, int argc, char **argv)
{
	struct query_options options = { .rows.limit = 5, .by = BY_COMM, .depth = 20 };
	CLEANUP(answer_release) struct answer answer = { 0 };
	int status = parse_selection(argc, argv, &help, flags, &options, selection)
			     ?: ask_selection(selection, &options.by, STACKS_INLINED, &answer);
	return status ?: print_stacks(&options, &answer);
}
