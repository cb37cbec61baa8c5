/* profctl peek: who calls a function, and what does it call? */
#include "format/text/units.h"
#include "profctl/cli/message.h"
#include "profctl/verbs/chosen_function.h"

struct peek_options {
	struct row_options rows;
	const char *function;
};

static const struct flag flags[] = {
	FUNCTION_OPERAND(struct peek_options),
	LIMIT_FLAG(struct peek_options, "at most N of each, or 'all' (default: 10)"),
	JSON_FLAG(struct peek_options),
	{ 0 },
};

static const struct command_help help = {
	"Shows who calls FUNCTION, and what it calls. SHARE is of the function's total, and\n"
	"OF ALL is of all the selected samples.\n" FUNCTION_HELP,
	"  profctl peek malloc -u nginx\n"
	"  profctl peek 'spin_lock' -S -1h\n",
};

static int add_neighbours(json_t *rows, const struct chosen_function *chosen, const ranking *ranks,
			  size_t limit)
{
	int status = 0;
	for (size_t i = 0; status == 0 && i < MIN(ranks->n, limit); i++)
		status = add_row(rows,
				 neighbour_row(chosen->tree, &chosen->function, &ranks->items[i]));
	return status;
}

static void print_neighbours(const struct chosen_function *chosen, const char *heading,
			     const json_t *rows, size_t n_rows)
{
	if (n_rows == 0) {
		printf("\nNo %s was sampled.\n", heading);
		return;
	}
	struct table table = { .unit = chosen->answer.summary.unit };
	table_add_column(&table, "function_share", "share", CELL_SHARE);
	table_add_column(&table, "total_share", "of all", CELL_SHARE);
	table_add_column(&table, "total_weight", unit_is_time(table.unit) ? "time" : "amount",
			 CELL_WEIGHT);
	table_add_column(&table, "file", "file", CELL_FILE_NAME);
	table_add_column(&table, "function", heading, CELL_FUNCTION);
	putchar('\n');
	table_write(stdout, &table, rows, terminal_width());
	note_hidden_rows(rows, n_rows);
}

int verb_peek(struct selection *selection, int argc, char **argv)
{
	struct peek_options options = { .rows.limit = 10 };
	CLEANUP(chosen_function_release) struct chosen_function chosen = { 0 };
	const struct neighbourhood *function = &chosen.function;
	json_auto_t *callers = json_array();
	json_auto_t *callees = json_array();
	int status = parse_selection(argc, argv, &help, flags, &options, selection) ?:
		     choose_function(selection, options.function, &chosen) ?:
		     add_neighbours(callers, &chosen, &function->callers, options.rows.limit) ?:
		     add_neighbours(callees, &chosen, &function->callees, options.rows.limit);
	if (status)
		return status;

	if (options.rows.json)
		return print_json(
			json_pack("{so so sO sO sI sI}", "summary", summary_json(&chosen.answer),
				  "function", neighbour_row(chosen.tree, function, &function->own),
				  "callers", callers, "callees", callees, "more_callers",
				  (json_int_t)(function->callers.n - json_array_size(callers)),
				  "more_callees",
				  (json_int_t)(function->callees.n - json_array_size(callees))));
	fputc('\n', stderr);
	print_chosen_function(&chosen);
	print_neighbours(&chosen, "caller", callers, function->callers.n);
	print_neighbours(&chosen, "callee", callees, function->callees.n);
	return 0;
}
