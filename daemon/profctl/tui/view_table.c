#include "profctl/tui/view_table.h"

#include "format/text/units.h"
#include "profctl/cli/message.h"
#include "profctl/verbs/chosen_function.h"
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
			return FAIL_NO_MEMORY();
	return 0;
}

/* Takes over @text. */
static const char *keep_text(struct sheet *sheet, json_t *text)
{
	return json_array_append_new(sheet->texts, text) < 0 ? "" : json_string_value(text);
}

static int add_heading(struct sheet *sheet, const char *text)
{
	return ARRAY_PUSH(&sheet->rows, (struct row){ .role = ROW_HEADING, .cells = { text } });
}

static uint64_t hash_text(uint64_t seed, const char *text)
{
	return hash_u64(seed ^ hash_record(text, strlen(text)));
}

static int add_item(struct sheet *sheet, const struct view *view, struct row row)
{
	bool passes = row.role == ROW_SUBJECT;
	for (size_t i = 0; i < sheet->n_cells; i++) {
		row.identity = hash_text(row.identity + row.kind, row.cells[i]);
		passes |= strcasestr(row.cells[i], view->filter) != NULL;
	}
	sheet->n_unfiltered++;
	return passes ? ARRAY_PUSH(&sheet->rows, row) : 0;
}

static void set_headings(struct sheet *sheet, const struct grouping *by, const char *first_share,
			 const char *second_share)
{
	sheet->share_headings[0] = first_share;
	sheet->share_headings[1] = second_share;
	sheet->n_shares = second_share ? 2 : 1;
	struct table table = { 0 };
	add_grouping_columns(&table, by);
	for (; sheet->n_cells < table.n_columns; sheet->n_cells++)
		sheet->cell_headings[sheet->n_cells] = table.columns[sheet->n_cells].heading;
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

struct comparison {
	const struct sheet *sheet;
	bool by_name;
};

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct row *a = left, *b = right;
	const struct comparison *how = context;
	size_t name = how->sheet->n_cells - 1, main = how->sheet->main_share;
	int by_name = strverscmp(a->cells[name], b->cells[name]);
	int by_cost = descending(a->shares[main], b->shares[main])
			      ?: descending(a->shares[!main], b->shares[!main]);
	return (how->by_name ? by_name ?: by_cost : by_cost ?: by_name) ?:
	       descending(a->identity, b->identity);
}

static void sort_from(struct sheet *sheet, size_t first, struct sheet_order order)
{
	if (first < sheet->rows.n)
		qsort_r(sheet->rows.items + first, sheet->rows.n - first, sizeof(struct row),
			compare_rows, &(struct comparison){ sheet, order.by_name });
}

static int fill_list(struct sheet *sheet, const struct view *view, const ranking *ranks,
		     struct sheet_order order)
{
	bool has_callees = view->by->identity != CALLS_NONE;
	set_headings(sheet, view->by, has_callees ? "self" : "share", has_callees ? "total" : NULL);
	sheet->main_share = has_callees && order.by_total;
	uint64_t whole = sheet->tree->summaries[SIDE_MAIN].weight;
	const char *file =
		view->subject ? path_set_newest(&sheet->tree->set->binaries, view->subject) : NULL;
	ARRAY_FOR_EACH(rank, ranks) {
		if (file && strcmp(call_file(sheet->tree, rank->function), file) != 0)
			continue;
		struct row row = ranked_row(sheet->tree, view->by, rank);
		row.shares[0] = share_of(rank->self.weight[SIDE_MAIN], whole);
		row.shares[1] = share_of(rank->total.weight[SIDE_MAIN], whole);
		row.weight = (order.by_total ? rank->total : rank->self).weight[SIDE_MAIN];
		if (add_item(sheet, view, row) < 0)
			return -ENOMEM;
	}
	sort_from(sheet, 0, order);
	return 0;
}

static int add_neighbours(struct sheet *sheet, const struct view *view, const char *heading,
			  const struct rank *own, const ranking *ranks, struct sheet_order order)
{
	if (ranks->n && add_heading(sheet, heading) < 0)
		return -ENOMEM;
	size_t first = sheet->rows.n;
	ARRAY_FOR_EACH(rank, ranks) {
		struct row row = ranked_row(sheet->tree, &by_function, rank);
		row.role = rank == own ? ROW_SUBJECT : ROW_ITEM;
		row.weight = rank->total.weight[SIDE_MAIN];
		row.shares[0] = share_of(row.weight, own->total.weight[SIDE_MAIN]);
		row.shares[1] = share_of(row.weight, sheet->tree->summaries[SIDE_MAIN].weight);
		/* A function may be its own caller and callee. */
		row.identity = hash_text(row.identity, rank == own ? "" : heading);
		if (add_item(sheet, view, row) < 0)
			return -ENOMEM;
	}
	sort_from(sheet, first, order);
	return 0;
}

static int fill_calls(struct sheet *sheet, const struct view *view, struct neighbourhood *function,
		      struct sheet_order order)
{
	set_headings(sheet, &by_function, "share", "of all");
	struct rank *own = &function->own;
	double self = share_of(own->self.weight[SIDE_MAIN], own->total.weight[SIDE_MAIN]);
	const char *heading = keep_text(
		sheet, json_sprintf("This function, %s in its own code", percent_text(self).text));
	const ranking alone = { .items = own, .n = own->function != 0 };
	return add_neighbours(sheet, view, "Called by", own, &function->callers, order) ?:
	       add_neighbours(sheet, view, heading, own, &alone, order) ?:
	       add_neighbours(sheet, view, "Calls", own, &function->callees, order);
}

static int add_section(struct sheet *sheet, const struct view *view, const json_t *section,
		       bool is_first, struct sheet_order order)
{
	const json_t *rows = json_object_get(section, "rows");
	int err = add_heading(sheet, section_title(section));
	if (!err && *string_field(section, "note"))
		err = ARRAY_PUSH(&sheet->rows,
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
			.cells = { keep_text(sheet, json_string(text.place)), text.text },
			.identity = hash_text(0, section_title(section)),
		};
		if (follows_gap(rows, i) && !*view->filter)
			err = add_heading(sheet, "");
		err = err ?: add_item(sheet, view, row);
	}
	return err;
}

static int fill_lines(struct sheet *sheet, const struct view *view, const struct profile *profile,
		      const struct neighbourhood *function, struct sheet_order order)
{
	set_headings(sheet, &by_function, "self", "total");
	sheet->main_share = order.by_total;
	sheet->cell_headings[0] = "line";
	sheet->cell_headings[1] = "source";
	json_t *sections = annotate(profile, sheet->tree, &function->own,
				    &(struct annotation_options){ .context = DEFAULT_CONTEXT });
	int err = json_array_append_new(sheet->texts, sections);
	for (size_t i = 0; !err && i < json_array_size(sections); i++)
		err = add_section(sheet, view, json_array_get(sections, i), i == 0, order);
	return err;
}

static int fill(struct sheet *sheet, const struct profile *profile, const struct view *view,
		struct sheet_order order)
{
	CLEANUP(ranking_release) ranking ranks = { 0 };
	CLEANUP(neighbourhood_release) struct neighbourhood function = { 0 };
	int status = rank_rows(view->by, profile, NULL, &sheet->tree, &ranks);
	if (status)
		return status;
	int err = view->kind == VIEW_LIST
			  ? fill_list(sheet, view, &ranks, order)
			  : find_neighbours(sheet->tree,
					    find_by_full_name(sheet->tree, &ranks, view->subject),
					    &function);
	if (!err && view->kind == VIEW_CALLS)
		err = fill_calls(sheet, view, &function, order);
	if (!err && view->kind == VIEW_LINES)
		err = fill_lines(sheet, view, profile, &function, order);
	return err ? FAIL_NO_MEMORY() : 0;
}

int sheet_fill(struct sheet *sheet, const struct profile *profile, const struct view *view,
	       struct sheet_order order)
{
	sheet_release_cleanup(sheet);
	*sheet = (struct sheet){ .texts = json_array() };
	struct profile narrowed;
	int status =
		narrow(profile, view->labels, &narrowed) ?: fill(sheet, &narrowed, view, order);
	ARRAY_RELEASE(&narrowed.samples);
	return status;
}

void sheet_release_cleanup(struct sheet *sheet)
{
	ARRAY_RELEASE(&sheet->rows);
	call_tree_free(sheet->tree);
	json_decref(sheet->texts);
}
