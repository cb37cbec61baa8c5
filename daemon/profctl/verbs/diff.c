/* profctl diff: what changed between two ranges or two recordings. */
#include "analysis/change.h"
#include "format/text/units.h"
#include "profctl/cli/comparison.h"
#include "profctl/cli/message.h"
#include "profctl/page/page.h"
#include "profctl/print/chain_rows.h"

struct diff_options {
	struct row_options rows;
	struct grouping by;
	bool by_total;
	struct output output;
	struct comparison comparison;
};

#define AT(member) offsetof(struct diff_options, member)

static const struct flag flags[] = {
	{ 0, "at", "TIME", "compare what follows TIME with what precedes it", flag_text,
	  AT(comparison.at) },
	{ 0, "window", "TIME", "how much on each side of --at (default: 30m)", flag_duration,
	  AT(comparison.window_ns) },
	{ 0, "base", "FILE", "compare with this file", flag_text, AT(comparison.base.path) },
	{ 0, "base-since", "TIME", "compare with the range that starts then", flag_text,
	  AT(comparison.base_since) },
	{ 0, "base-until", "TIME", "compare with the range that ends then", flag_text,
	  AT(comparison.base_until) },
	{ 0, "by", "KEYS", "what a row is (default: function)", flag_grouping, AT(by) },
	{ 0, "sort", "self|total", "compare own cost (default), or with callees", flag_sort,
	  AT(by_total) },
	{ 'o', "output", "FILE", "draw a differential flame graph too, .html or .svg", flag_text,
	  AT(output.path) },
	LIMIT_FLAG(struct diff_options, "at most N rows, or 'all' (default: 20)"),
	JSON_FLAG(struct diff_options),
	{ 0 },
};

static const struct command_help help = {
	"Ranks functions by the change in the cores that they use. By default, the selected range\n"
	"is compared with the one just before it. Files with no times, such as folded stacks,\n"
	"are compared by each function's share of the whole.\n"
	"Keys: function, file, " KEYS_HELP ".",
	"  profctl diff --at 14:05 --window 30m -u api\n"
	"  profctl diff -S 03:00 -U 04:00 --base-since 'yesterday 03:00' --by unit\n"
	"  profctl diff --base old.profd -i new.profd -o change.svg\n",
};

static json_t *change_json(const struct call_tree *tree, const struct call_cost *cost)
{
	struct change change = change_of(tree, cost);
	return json_pack("{sf sf sf sf sb sI sI}", "change", change.after - change.before, "before",
			 change.before, "after", change.after, "noise", change.noise,
			 "within_noise", change_is_noise(change), "before_samples",
			 (json_int_t)cost->count[SIDE_BASE], "after_samples",
			 (json_int_t)cost->count[SIDE_MAIN]);
}

static void write_overall_change(const struct call_tree *tree, const char *event)
{
	if (change_is_of_shares(tree)) {
		fputs("Shares of each side's whole are compared, since a file does not say what time it covers.\n",
		      stderr);
		return;
	}
	enum event_unit unit = call_tree_unit(tree);
	struct change whole = change_of(tree, &tree->nodes.items->total);
	fprintf(stderr, "Change: %s%s", change_text(whole.after - whole.before, unit).text,
		rate_suffix(unit));
	if (!unit_is_time(unit)) {
		fputs(" of ", stderr);
		text_write(stderr, event, TEXT_LINE);
	}
	fprintf(stderr, " in all%s\n",
		change_is_noise(whole) ? ", which is within sampling noise" : "");
	if (unit == UNIT_WAIT_NS)
		fprintf(stderr, "1.000 threads is one second of %s a second.\n",
			strcmp(event, EVENT_WALL) == 0 ? "running or waiting" : "waiting");
}

static void print_changes(const struct grouping *by, const struct call_tree *tree,
			  const json_t *rows, size_t n_rows, bool has_chains)
{
	struct table table = { .unit = call_tree_unit(tree) };
	bool by_share = change_is_of_shares(tree);
	table_add_column(&table, "change", "change", by_share ? CELL_SHARE_CHANGE : CELL_CHANGE);
	table_add_column(&table, "within_noise", "", CELL_NOISE);
	table_add_column(&table, "before", "before", by_share ? CELL_SHARE : CELL_RATE);
	table_add_column(&table, "after", "after", by_share ? CELL_SHARE : CELL_RATE);
	add_grouping_columns(&table, by);
	if (has_chains)
		add_callers_column(&table);
	print_table(&table, rows, n_rows);
}

static int print_diff(const struct diff_options *options, const struct answer *before,
		      const struct answer *after)
{
	CLEANUP(call_tree_free) struct call_tree *tree = NULL;
	CLEANUP(array) ranking all = { 0 };
	CLEANUP(array) ranking ends = { 0 };
	if (rank_profile(&options->by, after->profile, before->profile, &tree, &all) < 0 ||
	    (options->by_total && join_chains(&options->rows, &options->by, &all, &ends) < 0))
		return FAIL_NO_MEMORY();
	ranking *ranks = ends.n ? &ends : &all;
	ranking_sort_by_change(ranks, tree, options->by_total);

	json_auto_t *rows = json_array();
	for (size_t i = 0; i < MIN(ranks->n, options->rows.limit); i++) {
		const struct rank *rank = &ranks->items[i];
		json_t *row = grouped_row(&options->by, tree, rank,
					  change_json(tree, rank_cost(rank, options->by_total)));
		if (add_row(rows, row) || (ends.n && add_callers(row, tree, &all, rank)))
			return EXIT_FAILURE;
	}
	if (!options->rows.json) {
		write_overall_change(tree, after->event);
		shorten_rows(rows, after->profile);
		shorten_rows(rows, before->profile);
		print_changes(&options->by, tree, rows, all.n, ends.n);
		return 0;
	}
	return print_json(json_pack("{so so sb so sO sI}", "before", summary_json(before), "after",
				    summary_json(after), "by_share", change_is_of_shares(tree),
				    "overall", change_json(tree, &tree->nodes.items->total), "rows",
				    rows, "more_rows",
				    (json_int_t)(all.n - json_array_size(rows))));
}

static int check_graph(struct diff_options *options, const struct selection *selection)
{
	if (options->rows.json && output_is_stdout(&options->output))
		return FAIL_USAGE("the graph and --json cannot both go to standard output");
	return output_choose_graph(&options->output)
		       ?: output_check(&options->output, selection->backend.path)
		       ?: output_check(&options->output, options->comparison.base.path);
}

static int run_diff(struct diff_options *options, struct selection *selection)
{
	/* After a deploy the old binary is gone, so only one side would have inlined frames. */
	bool needs_stacks = options->output.path || options->by.identity != CALLS_NONE;
	struct question after = selection->question;
	after.keys = &options->by.labels;
	after.stacks = needs_stacks ? STACKS_AS_TAKEN : STACKS_UNUSED;
	struct question before = after;
	CLEANUP(answer_release) struct answer earlier = { 0 };
	CLEANUP(answer_release) struct answer later = { 0 };
	int status = plan_comparison(&options->comparison, selection, &before, &after)
			     ?: ask_or_fail(stderr, &after, &later);
	before.patterns.named_by = later.profile;
	status = status ?: ask_or_fail(stderr, &before, &earlier);
	if (status)
		return status;

	write_heading(stderr, &earlier, BEFORE_PREFIX);
	write_heading(stderr, &later, AFTER_PREFIX);
	struct error error;
	status = write_failure(stderr, check_comparable(&earlier, &later, &error), &error);
	if (status == 0 && (!options->output.path || !output_is_stdout(&options->output)))
		status = print_diff(options, &earlier, &later);
	if (status || !options->output.path)
		return status;
	const struct key_list *keys = options->by.labels.n ? &options->by.labels : NULL;
	return options->output.format->flags & FORMAT_PAGE
		       ? make_change_page(&options->output, &earlier, &later, keys)
		       : output_write(&options->output, &later, &earlier, keys);
}

int verb_diff(struct selection *selection, int argc, char **argv)
{
	struct diff_options options = { .rows.limit = 20, .by.identity = CALLS_BY_NAME };
	int status = parse_selection(argc, argv, &help, flags, &options, selection);
	if (status == 0 && options.output.path)
		status = check_graph(&options, selection);
	status = status ?: run_diff(&options, selection);
	backend_release(&options.comparison.base);
	return status;
}
