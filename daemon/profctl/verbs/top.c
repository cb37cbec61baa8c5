/* profctl top: the hottest functions, files or labels. */
#include "profctl/cli/message.h"
#include "profctl/print/chain_rows.h"
#include "profctl/tui/tui.h"

#define DEFAULT_WINDOW_NS (10 * NS_PER_S)
#define DEFAULT_INTERVAL_NS NS_PER_S
#define MIN_INTERVAL_NS (100 * NS_PER_MS)

struct top_options {
	struct row_options rows;
	struct grouping by;
	bool by_total;
	bool follow;
	int64_t window_ns;
	int64_t interval_ns;
};

static const struct flag flags[] = {
	{ 0, "by", "KEYS", "what a row is (default: function,file)", flag_grouping,
	  offsetof(struct top_options, by) },
	{ 0, "sort", "self|total", "rank by own cost (default), or with callees", flag_sort,
	  offsetof(struct top_options, by_total) },
	{ 'f', "follow", NULL, "a live table; press ? there for its keys", flag_true,
	  offsetof(struct top_options, follow) },
	{ 0, "window", "TIME", "with -f, show the last TIME (default: 10s)", flag_duration,
	  offsetof(struct top_options, window_ns) },
	{ 0, "interval", "TIME", "with -f, refresh every TIME (default: 1s)", flag_duration,
	  offsetof(struct top_options, interval_ns) },
	LIMIT_FLAG(struct top_options, "at most N rows, or 'all' (default: 20)"),
	JSON_FLAG(struct top_options),
	{ 0 },
};

static const struct command_help help = {
	"Lists what used the most CPU. SELF is spent in a function itself, and TOTAL includes\n"
	"what it calls.\n"
	"Keys: function, file, " KEYS_HELP ".",
	"  profctl top -f\n"
	"  profctl top --by unit,comm\n"
	"  profctl top -u nginx -S 03:10 -U 03:15\n"
	"  profctl top --by comm,function --focus '^malloc$'\n",
};

static struct table make_table(const struct top_options *options, const struct summary *summary)
{
	enum event_unit unit = summary->unit;
	struct table table = { .unit = unit };
	bool has_callees = options->by.identity != CALLS_NONE;
	table_add_column(&table, "share", has_callees ? "self" : "share", CELL_SHARE);
	if (has_callees)
		table_add_column(&table, "total_share", "total", CELL_SHARE);
	if (has_cores(summary))
		table_add_column(&table, options->by_total ? "total_cores" : "cores", "cores",
				 CELL_RATE);
	table_add_column(&table, options->by_total ? "total_weight" : "weight",
			 unit_is_time(unit) ? "time" : "amount", CELL_WEIGHT);
	add_grouping_columns(&table, &options->by);
	return table;
}

static int print_top(const struct top_options *options, const struct answer *answer)
{
	CLEANUP(call_tree_free) struct call_tree *tree = NULL;
	CLEANUP(array) ranking all = { 0 };
	CLEANUP(array) ranking ends = { 0 };
	int err = is_flat(&answer->flat)
			  ? rank_flat_profile(&options->by, answer->profile, &answer->flat, &tree,
					      &all)
			  : rank_profile(&options->by, answer->profile, NULL, &tree, &all);
	if (err < 0 ||
	    (options->by_total && join_chains(&options->rows, &options->by, &all, &ends) < 0))
		return FAIL_NO_MEMORY();
	ranking *ranks = ends.n ? &ends : &all;
	ranking_sort(ranks, options->by_total);

	json_auto_t *rows = json_array();
	for (size_t i = 0; i < MIN(ranks->n, options->rows.limit); i++) {
		const struct rank *rank = &ranks->items[i];
		json_t *row =
			grouped_row(&options->by, tree, rank, costs_json(&answer->summary, rank));
		if (add_row(rows, row) || (ends.n && add_callers(row, tree, &all, rank)))
			return EXIT_FAILURE;
	}
	if (options->rows.json)
		return print_json(rows_json(answer, rows, all.n));
	struct table table = make_table(options, &answer->summary);
	if (ends.n)
		add_callers_column(&table);
	shorten_rows(rows, answer->profile);
	print_table(&table, rows, all.n);
	return 0;
}

static enum stack_need stack_need(const struct top_options *options, const struct backend *backend)
{
	bool shows_callers = options->by_total && shows_chains(&options->rows, &options->by);
	if (backend_is_fleet(backend) && ranks_functions(&options->by) && !shows_callers)
		return STACKS_FLAT;
	return options->by.identity == CALLS_NONE ? STACKS_UNUSED : STACKS_INLINED;
}

/* Without a terminal, one table follows another. */
static int print_tables(struct top_options *options, struct poller *poller)
{
	/* Nobody can choose another view, so only this one's needs count. */
	poller->question.stacks = stack_need(options, poller->question.backend);
	struct poller_detail detail = { .inlined = !poller_is_moving(poller) &&
						   !poller->selection->question.no_inline };
	for (;; poller_advance(poller)) {
		int status = poller_ask(stderr, poller, detail);
		if (status)
			return status;
		write_heading(stderr, &poller->answer, "");
		status = print_top(options, &poller->answer);
		if (status || !poller_is_moving(poller))
			return status;
		if (!options->rows.json)
			putchar('\n');
		if (fflush(stdout) != 0)
			return FAIL("cannot write to standard output: %s", strerror(errno));
		struct timespec due = { poller->due_ns / NS_PER_S, poller->due_ns % NS_PER_S };
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
	}
}

static int follow(struct top_options *options, struct selection *selection)
{
	CLEANUP(poller_release)
	struct poller poller = { .selection = selection,
				 .window_ns = options->window_ns ?: DEFAULT_WINDOW_NS,
				 .interval_ns = options->interval_ns ?: DEFAULT_INTERVAL_NS,
				 .question = selection->question };
	poller.question.keys = &options->by.labels;
	if (poller.interval_ns < MIN_INTERVAL_NS || poller.interval_ns > NS_PER_DAY)
		return FAIL_USAGE("--interval goes from 100ms to 1d");
	if (options->window_ns && (selection->since || !poller_is_moving(&poller)))
		return FAIL_USAGE(
			"--window ends now, so it cannot go with --since, --until or --input");
	int status = read_range(selection, &poller.question);
	if (status)
		return status;
	poller_advance(&poller);
	status = options->rows.json ? TUI_NO_TERMINAL
				    : tui_run(&poller, &options->by, options->by_total);
	return status == TUI_NO_TERMINAL ? print_tables(options, &poller) : status;
}

int verb_top(struct selection *selection, int argc, char **argv)
{
	struct top_options options = { .rows.limit = 20, .by.identity = CALLS_BY_NAME_AND_FILE };
	int status = parse_selection(argc, argv, &help, flags, &options, selection);
	if (status)
		return status;
	if (options.follow && backend_is_fleet(&selection->backend))
		return FAIL_USAGE(
			"a fleet has only finished windows, so -f cannot go with --fleet");
	if (options.follow)
		return follow(&options, selection);
	if (options.window_ns || options.interval_ns)
		return FAIL_USAGE("--window and --interval go with -f; otherwise, say -S -30s");

	CLEANUP(answer_release) struct answer answer = { 0 };
	status = ask_selection(selection, &options.by.labels,
			       stack_need(&options, &selection->backend), &answer);
	return status ?: print_top(&options, &answer);
}
