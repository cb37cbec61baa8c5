#include "profctl/tui/view_table.h"

#include "analysis/chains.h"
#include "analysis/functions/neighbours.h"
#include "format/text/units.h"
#include "profctl/debug/jobs.h"
#include "profctl/print/source_rows.h"
#include "query/annotation.h"

static bool has_labels(const struct profile *profile, const struct profile_sample *sample,
		       json_t *labels)
{
	const char *key;
	json_t *value;
	json_object_foreach(labels, key, value) {
		char scratch[LABEL_VALUE_SIZE];
		CLEANUP(free)
		char *own = text_clean(profile_label(profile, sample, key, scratch), TEXT_UNICODE);
		if (!own || strcmp(own, json_string_value(value) ?: "") != 0)
			return false;
	}
	return true;
}

/* *@ret borrows all of @profile but its samples, which the caller releases in any case. */
static int narrow(const struct profile *profile, json_t *labels, struct profile *ret)
{
	*ret = *profile;
	memset(&ret->samples, 0, sizeof(ret->samples));
	ARRAY_FOR_EACH(sample, &profile->samples)
		if (has_labels(profile, sample, labels) && ARRAY_PUSH(&ret->samples, *sample) < 0)
			return -ENOMEM;
	return 0;
}

/* Takes over @text. */
static const char *keep_text(struct view_table *table, json_t *text)
{
	return json_array_append_new(table->texts, text) < 0 ? "" : json_string_value(text);
}

static int add_heading(struct view_table *table, const char *text)
{
	return ARRAY_PUSH(&table->rows, (struct row){ .role = ROW_HEADING, .cells = { text } });
}

static uint64_t hash_text(uint64_t seed, const char *text)
{
	return hash_u64(seed ^ hash_record(text, strlen(text)));
}

static int add_item(struct view_table *table, const struct view *view, struct row row)
{
	bool passes = row.role == ROW_SUBJECT;
	for (size_t i = 0; i < table->n_cells; i++) {
		row.identity = hash_text(row.identity + row.kind, row.cells[i]);
		passes |= strcasestr(row.cells[i], view->filter) != NULL;
	}
	table->n_unfiltered++;
	return passes ? ARRAY_PUSH(&table->rows, row) : 0;
}

static void set_headings(struct view_table *table, const struct grouping *by,
			 const char *first_share, const char *second_share)
{
	table->share_headings[0] = first_share;
	table->share_headings[1] = second_share;
	table->n_shares = second_share ? 2 : 1;
	struct table plain = { 0 };
	add_grouping_columns(&plain, by);
	for (; table->n_cells < plain.n_columns; table->n_cells++)
		table->cell_headings[table->n_cells] = plain.columns[table->n_cells].heading;
}

static struct row ranked_row(const struct call_tree *tree, const struct grouping *by,
			     const struct rank *rank)
{
	struct row row = { .kind = CALL_GROUP, .function = rank->function, .group = rank->group };
	for (uint32_t id = rank->group; id; id = tree->nodes.items[id].parent) {
		const char *value = call_name(tree, tree->nodes.items[id].function);
		row.cells[tree->nodes.items[id].depth - 1] = *value ? value : "-";
	}
	if (by->identity == CALLS_NONE)
		return row;
	size_t n = by->labels.n;
	if (by->identity == CALLS_BY_NAME_AND_FILE)
		row.cells[n++] = basename(call_file(tree, rank->function));
	row.cells[n] = call_name(tree, rank->function);
	row.kind = tree->functions.items[rank->function].kind;
	row.identity = hash_text(0, call_file(tree, rank->function));
	return row;
}

struct row_sorting {
	const struct view_table *table;
	bool by_name;
};

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct row *a = left, *b = right;
	const struct row_sorting *how = context;
	size_t name = how->table->n_cells - 1, main = how->table->main_share;
	int by_name = strverscmp(a->cells[name], b->cells[name]);
	int by_cost = descending(a->shares[main], b->shares[main])
			      ?: descending(a->shares[!main], b->shares[!main]);
	return (how->by_name ? by_name ?: by_cost : by_cost ?: by_name) ?:
	       descending(a->identity, b->identity);
}

static void sort_from(struct view_table *table, size_t first, struct row_order order)
{
	if (first < table->rows.n)
		qsort_r(table->rows.items + first, table->rows.n - first, sizeof(struct row),
			compare_rows, &(struct row_sorting){ table, order.by_name });
}

/* The paths that stand for a row of the list of files, as a binary and as a script. */
struct chosen_file {
	const char *binary, *source;
};

static bool is_in_file(const struct call_tree *tree, uint32_t function, struct chosen_file file)
{
	const struct call_function *called = &tree->functions.items[function];
	if (called->kind != FRAME_INTERPRETED && *call_file(tree, function))
		return strcmp(call_file(tree, function), file.binary) == 0;
	uint32_t source = tree->set->functions.items[called->member].source;
	return source && strcmp(path_set_get(&tree->set->sources, source), file.source) == 0;
}

static void shorten_cells(struct view_table *table, const struct profile *profile,
			  const struct key_list *keys, struct row *row)
{
	for (size_t i = 0; i < keys->n; i++) {
		json_t *name = short_label(profile, keys->items[i], row->cells[i] ?: "");
		if (name)
			row->cells[i] = keep_text(table, name);
	}
}

static int fill_list(struct view_table *table, const struct view *view,
		     const struct profile *profile, const ranking *ranks, struct row_order order)
{
	bool has_callees = view->by->identity != CALLS_NONE;
	set_headings(table, view->by, has_callees ? "self" : "share", has_callees ? "total" : NULL);
	table->main_share = has_callees && order.by_total;
	uint64_t whole = table->tree->summaries[SIDE_MAIN].weight;
	struct chosen_file file = { 0 };
	if (view->subject)
		file = (struct chosen_file){
			path_set_newest(&table->tree->set->binaries, view->subject),
			path_set_newest(&table->tree->set->sources, view->subject)
		};
	/* Whoever seeks a function, by its name or its file, must find it. */
	bool joins_chains = order.by_total && !order.by_name && !*view->filter && !view->subject &&
			    ranks_functions(view->by);
	CLEANUP(array) ranking ends = { 0 };
	if (joins_chains && find_chain_ends(ranks, &ends) < 0)
		return -ENOMEM;
	const ranking *listed = joins_chains ? &ends : ranks;
	ARRAY_FOR_EACH(rank, listed) {
		if (file.binary && !is_in_file(table->tree, rank->function, file))
			continue;
		struct row row = ranked_row(table->tree, view->by, rank);
		shorten_cells(table, profile, &view->by->labels, &row);
		row.n_callers = joins_chains ? count_chain_callers(ranks, rank) : 0;
		row.shares[0] = share_of(rank->self.weight[SIDE_MAIN], whole);
		row.shares[1] = share_of(rank->total.weight[SIDE_MAIN], whole);
		row.weight = (order.by_total ? rank->total : rank->self).weight[SIDE_MAIN];
		if (add_item(table, view, row) < 0)
			return -ENOMEM;
	}
	sort_from(table, 0, order);
	return 0;
}

static int add_neighbours(struct view_table *table, const struct view *view, const char *heading,
			  const struct rank *own, const ranking *ranks, struct row_order order)
{
	if (ranks->n && add_heading(table, heading) < 0)
		return -ENOMEM;
	size_t first = table->rows.n;
	ARRAY_FOR_EACH(rank, ranks) {
		struct row row = ranked_row(table->tree, &by_function, rank);
		row.role = rank == own ? ROW_SUBJECT : ROW_ITEM;
		row.weight = rank->total.weight[SIDE_MAIN];
		row.shares[0] = share_of(row.weight, own->total.weight[SIDE_MAIN]);
		row.shares[1] = share_of(row.weight, table->tree->summaries[SIDE_MAIN].weight);
		/* A function may be its own caller and callee. */
		row.identity = hash_text(row.identity, rank == own ? "" : heading);
		if (add_item(table, view, row) < 0)
			return -ENOMEM;
	}
	sort_from(table, first, order);
	return 0;
}

static int fill_calls(struct view_table *table, const struct view *view,
		      struct neighbourhood *function, struct row_order order)
{
	set_headings(table, &by_function, "share", "of all");
	struct rank *own = &function->own;
	double self = share_of(own->self.weight[SIDE_MAIN], own->total.weight[SIDE_MAIN]);
	const char *heading = keep_text(
		table, json_sprintf("This function, %s in its own code", percent_text(self).text));
	const ranking alone = { .items = own, .n = own->function != 0 };
	return add_neighbours(table, view, "Called by", own, &function->callers, order) ?:
	       add_neighbours(table, view, heading, own, &alone, order) ?:
	       add_neighbours(table, view, "Calls", own, &function->callees, order);
}

static int add_section(struct view_table *table, const struct view *view, const json_t *section,
		       bool is_first, struct row_order order)
{
	const json_t *rows = json_object_get(section, "rows");
	int err = add_heading(table, section_title(section));
	if (!err && *string_field(section, "note"))
		err = ARRAY_PUSH(&table->rows,
				 (struct row){ .role = ROW_HEADING,
					       .cells = { "", string_field(section, "note") } });
	for (size_t i = 0; !err && i < json_array_size(rows); i++) {
		const json_t *line = json_array_get(rows, i);
		struct row_text text = annotation_row_text(line);
		bool is_peak = is_first && count_field(line, "total_weight") ==
						   count_field(section, "peak_weight");
		struct row row = {
			.role = is_peak ? ROW_SUBJECT : ROW_ITEM,
			.shares = { json_number_value(json_object_get(line, "share")),
				    json_number_value(json_object_get(line, "total_share")) },
			.weight = count_field(line, order.by_total ? "total_weight" : "weight"),
			.cells = { keep_text(table, json_string(text.place)), text.text },
			.identity = hash_text(0, section_title(section)),
		};
		if (follows_gap(rows, i) && !*view->filter)
			err = add_heading(table, "");
		err = err ?: add_item(table, view, row);
	}
	return err;
}

static int fill_lines(struct view_table *table, const struct view *view,
		      const struct profile *profile, const struct neighbourhood *function,
		      struct row_order order)
{
	set_headings(table, &by_function, "self", "total");
	table->main_share = order.by_total;
	table->cell_headings[0] = "line";
	table->cell_headings[1] = "source";
	const struct annotation_options options = { .sources.debug.run = debug_jobs_run,
						    .context = DEFAULT_CONTEXT };
	/* The caption has told of any debug file that cannot be read. */
	json_t *sections = annotate(profile, table->tree, &function->own, &options, NULL);
	int err = json_array_append_new(table->texts, sections);
	for (size_t i = 0; !err && i < json_array_size(sections); i++)
		err = add_section(table, view, json_array_get(sections, i), i == 0, order);
	return err;
}

static int fill(struct view_table *table, const struct profile *profile, const struct view *view,
		struct row_order order)
{
	CLEANUP(array) ranking ranks = { 0 };
	CLEANUP(neighbourhood_release) struct neighbourhood function = { 0 };
	if (rank_profile(view->by, profile, NULL, &table->tree, &ranks) < 0)
		return -ENOMEM;
	int err = view->kind == VIEW_LIST
			  ? fill_list(table, view, profile, &ranks, order)
			  : find_neighbours(table->tree,
					    find_by_full_name(table->tree, &ranks, view->subject),
					    &function);
	if (!err && view->kind == VIEW_CALLS)
		err = fill_calls(table, view, &function, order);
	if (!err && view->kind == VIEW_LINES)
		err = fill_lines(table, view, profile, &function, order);
	return err ? -ENOMEM : 0;
}

int view_table_fill(struct view_table *table, const struct profile *profile,
		    const struct view *view, struct row_order order)
{
	view_table_release_cleanup(table);
	*table = (struct view_table){ .texts = json_array() };
	struct profile narrowed;
	int err = narrow(profile, view->labels, &narrowed) ?: fill(table, &narrowed, view, order);
	ARRAY_RELEASE(&narrowed.samples);
	return err;
}

void view_table_release_cleanup(struct view_table *table)
{
	ARRAY_RELEASE(&table->rows);
	call_tree_free(table->tree);
	json_decref(table->texts);
}
