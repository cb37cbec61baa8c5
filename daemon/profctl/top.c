/* profctl top: the hottest functions, files or labels. */
#include "profctl/grouping.h"

struct top_options {
	struct listing listing;
	struct grouping by;
	bool by_total;
};

static const struct flag flags[] = {
	{ 0, "by", "KEYS", "what a row is (default: function,file)", flag_grouping,
	  offsetof(struct top_options, by) },
	{ 0, "sort", "self|total", "rank by own cost (default), or with callees", flag_sort,
	  offsetof(struct top_options, by_total) },
	LIMIT_FLAG(struct top_options, "at most N rows, or 'all' (default: 20)"),
	JSON_FLAG(struct top_options),
	{ 0 },
};

static const struct command_help help = {
	"Lists what used the most CPU. SELF is spent in a function itself, and TOTAL includes\n"
	"what it calls.\n"
	"Keys: function, file, " STANDARD_KEYS ".",
	"  profctl top --by unit,comm\n"
	"  profctl top -u nginx -S 03:10 -U 03:15\n"
	"  profctl top --by comm,function --focus '^malloc$'\n",
};

static int compare_ranks(const void *left, const void *right, void *context)
{
	const struct rank *a = left, *b = right;
	const struct top_options *options = context;
	uint64_t self_a = a->self.weight[SIDE_MAIN], self_b = b->self.weight[SIDE_MAIN];
	uint64_t total_a = a->total.weight[SIDE_MAIN], total_b = b->total.weight[SIDE_MAIN];
	int by_self = descending(self_a, self_b), by_total = descending(total_a, total_b);
	int order = options->by_total ? by_total ?: by_self : by_self ?: by_total;
	return order ?: descending(b->group, a->group) ?: descending(b->function, a->function);
}

static json_t *costs_json(const struct summary *summary, const struct rank *rank)
{
	uint64_t self = rank->self.weight[SIDE_MAIN], total = rank->total.weight[SIDE_MAIN];
	return json_pack("{sI sI sf so? sI sI sf so?}", "samples",
			 (json_int_t)rank->self.count[SIDE_MAIN], "weight", (json_int_t)self,
			 "share", share_of(self, summary->weight), "cores",
			 cores_json(self, summary->covered_ns, summary->unit), "total_samples",
			 (json_int_t)rank->total.count[SIDE_MAIN], "total_weight",
			 (json_int_t)total, "total_share", share_of(total, summary->weight),
			 "total_cores", cores_json(total, summary->covered_ns, summary->unit));
}

static struct table make_table(const struct top_options *options, enum event_unit unit)
{
	struct table table = { .unit = unit };
	bool has_callees = options->by.identity != CALLS_NONE;
	table_add_column(&table, "share", has_callees ? "self" : "share", CELL_SHARE);
	if (has_callees)
		table_add_column(&table, "total_share", "total", CELL_SHARE);
	if (unit == UNIT_CPU_NS)
		table_add_column(&table, options->by_total ? "total_cores" : "cores", "cores",
				 CELL_RATE);
	table_add_column(&table, options->by_total ? "total_weight" : "weight",
			 unit_is_time(unit) ? "time" : "amount", CELL_WEIGHT);
	add_grouping_columns(&table, &options->by);
	return table;
}

static int print_top(struct top_options *options, const struct selection *selection,
		     const struct answer *answer)
{
	CLEANUP(call_tree_free) struct call_tree *tree = NULL;
	CLEANUP(ranking_release) ranking ranks = { 0 };
	int status = rank_rows(&options->by, answer->profile, NULL, &tree, &ranks);
	if (status == 0 && ranks.n)
		qsort_r(ranks.items, ranks.n, sizeof(*ranks.items), compare_ranks, options);

	json_auto_t *rows = json_array();
	for (size_t i = 0; status == 0 && i < MIN(ranks.n, options->listing.limit); i++)
		status = add_row(rows, grouped_row(&options->by, tree, &ranks.items[i],
						   costs_json(&answer->summary, &ranks.items[i])));
	if (status)
		return status;
	if (options->listing.json)
		return print_json(listing_json(selection, answer, rows, ranks.n));
	struct table table = make_table(options, answer->summary.unit);
	print_table(&table, rows, ranks.n);
	return 0;
}

int verb_top(const struct global_options *global, int argc, char **argv)
{
	struct top_options options = { .listing.limit = 20, .by.identity = CALLS_BY_NAME_AND_FILE };
	CLEANUP(selection_release) struct selection selection = selection_new(global);
	int status = parse_selection(argc, argv, &help, flags, &options, &selection);
	if (status)
		return status;

	struct question question = {
		.keys = &options.by.labels,
		.stacks = options.by.identity == CALLS_NONE ? STACKS_UNUSED : STACKS_INLINED,
	};
	CLEANUP(answer_release) struct answer answer = { 0 };
	status = report_begin(&selection, question, &answer);
	return status ? status : print_top(&options, &selection, &answer);
}
