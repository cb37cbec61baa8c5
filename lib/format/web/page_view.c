#include "format/web/page_view.h"

#include <inttypes.h>

#include "format/text/units.h"
#include "format/web/flame.h"
#include "format/web/page_labels.h"

enum column {
	COLUMN_CELL,
	COLUMN_NODE,
	COLUMN_ROW, /* of the labels */
	COLUMN_COUNT,
	COLUMN_WEIGHT,
	N_COLUMNS,
};

static const char *const column_names[] = { "cellSteps", "nodes", "rows", "counts", "weights" };

/* The samples that the page cannot tell apart. */
struct sum {
	uint64_t columns[N_COLUMNS];
};

typedef ARRAY(struct sum) sum_array;

json_t *page_spans_json(const struct profile *profile, const struct heat_grid *grid)
{
	json_auto_t *spans = json_array();
	ARRAY_FOR_EACH(span, &profile->spans) {
		json_int_t from_ns = MAX(span->start_ns, profile->start_ns) - grid->origin_ns;
		json_int_t to_ns = MIN(span->end_ns, profile->end_ns) - grid->origin_ns;
		if (from_ns < to_ns &&
		    json_array_append_new(spans, json_pack("[I I]", from_ns, to_ns)) < 0)
			return NULL;
	}
	return TAKE(spans);
}

static int compare_sums(const void *left, const void *right)
{
	const uint64_t *a = ((const struct sum *)left)->columns;
	const uint64_t *b = ((const struct sum *)right)->columns;
	return COMPARE(a[COLUMN_CELL], b[COLUMN_CELL]) ?: COMPARE(a[COLUMN_NODE], b[COLUMN_NODE]) ?:
							  COMPARE(a[COLUMN_ROW], b[COLUMN_ROW]);
}

static void join_sums(sum_array *sums)
{
	size_t n = 0;
	ARRAY_SORT(sums, compare_sums);
	ARRAY_FOR_EACH(sum, sums) {
		if (!n || compare_sums(sum, &sums->items[n - 1]) != 0) {
			sums->items[n++] = *sum;
			continue;
		}
		for (enum column column = COLUMN_COUNT; column < N_COLUMNS; column++)
			sums->items[n - 1].columns[column] += sum->columns[column];
	}
	sums->n = n;
}

/* In order of time, so that a range is a slice; and by column, which compresses best. */
static int write_side(FILE *out, const struct call_tree *tree, const struct profile *profile,
		      enum call_side side, const struct heat_grid *grid, struct page_labels *labels)
{
	CLEANUP(array) sum_array sums = { 0 };
	for (size_t i = 0; i < profile->samples.n; i++) {
		const struct profile_sample *sample = &profile->samples.items[i];
		int row = page_labels_add(labels, profile, side, sample);
		struct sum sum = { { MAX(sample->time_ns - grid->origin_ns, 0) / grid->cell_ns,
				     tree->sample_nodes[side].items[i], row, sample->count,
				     sample->weight } };
		if (row < 0 || ARRAY_PUSH(&sums, sum) < 0)
			return -ENOMEM;
	}
	join_sums(&sums);

	fprintf(out, "{\"coveredNs\":%" PRId64, tree->summaries[side].covered_ns);
	for (enum column column = 0; column < N_COLUMNS; column++) {
		fprintf(out, ",\"%s\":[", column_names[column]);
		for (size_t i = 0; i < sums.n; i++)
			fprintf(out, "%s%" PRIu64, i ? "," : "",
				sums.items[i].columns[column] -
					(i && column == COLUMN_CELL
						 ? sums.items[i - 1].columns[column]
						 : 0));
		fputc(']', out);
	}
	fputc('}', out);
	return 0;
}

static int add_spelling(json_t *spellings, char *raw)
{
	CLEANUP(free) char *text = raw ? text_clean(raw, TEXT_LINE) : NULL;
	free(raw);
	const char *last =
		json_string_value(json_array_get(spellings, json_array_size(spellings) - 1));
	return text && last && strcmp(last, text) == 0
		       ? 0
		       : json_array_append_new(spellings, json_string(text));
}

/*
 * Adds its member, by which it is one with its inlined copies; what reports may call it, from its
 * bare name to its full one; and which of those suits a graph.
 */
static int add_names(json_t *function, const struct function_set *set, uint32_t member)
{
	json_auto_t *spellings = json_array();
	json_int_t label_at = 0;
	int err = add_spelling(spellings, strdup(function_bare_name(set, member)));
	for (enum name_setting setting = 0; !err && setting < N_NAME_SETTINGS; setting++) {
		err = add_spelling(spellings, function_name(set, member, setting));
		if (setting == NAME_UNDER_PROGRAM)
			label_at = (json_int_t)json_array_size(spellings) - 1;
	}
	json_auto_t *names = json_pack("[I O I]", (json_int_t)member, spellings, label_at);
	return err ?: json_array_extend(function, names);
}

static json_t *functions_json(const struct call_tree *tree)
{
	json_auto_t *functions = json_array();
	for (size_t id = 0; id < tree->functions.n; id++) {
		json_t *function = function_json(tree, id);
		if (json_array_append_new(functions, function) < 0 ||
		    (id && !tree->has_base &&
		     add_names(function, tree->set, tree->functions.items[id].member) < 0))
			return NULL;
	}
	return TAKE(functions);
}

int page_view_write(const struct page_view *view, const struct heat_grid *grid, FILE *out)
{
	/* The page puts the groups on top by itself. */
	const struct call_tree_options shape = {
		.keys = &(struct key_list){ .n = 0 },
		.identity = graph_identity(view->base),
		.style = TEXT_LINE,
	};
	CLEANUP(call_tree_free) struct call_tree *tree = NULL;
	CLEANUP(page_labels_release) struct page_labels labels = { 0 };
	int err = call_tree_new(view->profile, view->base, &shape, &tree)
			  ?: function_set_name_in_stacks(tree->set, view->profile)
			  ?: page_labels_choose_keys(&labels, view);
	if (err < 0)
		return err;

	fputs("{\"main\":", out);
	err = write_side(out, tree, view->profile, SIDE_MAIN, grid, &labels);
	if (view->base) {
		fputs(",\"base\":", out);
		err = err ?: write_side(out, tree, view->base, SIDE_BASE, grid, &labels);
	}
	fputs(",\"depths\":[", out);
	ARRAY_FOR_EACH(node, &tree->nodes)
		fprintf(out, "%s%" PRIu32, node->depth ? "," : "", node->depth);
	fputs("],\"functionOf\":[", out);
	ARRAY_FOR_EACH(node, &tree->nodes)
		fprintf(out, "%s%" PRIu32, node->depth ? "," : "", node->function);
	fputs("],", out);

	json_auto_t *rest =
		json_pack("{sb so so ss so so so}", "byShare", change_is_of_shares(tree), "caption",
			  text_json(view->caption), "selection", text_json(view->selection), "unit",
			  unit_name(call_tree_unit(tree)), "spans",
			  page_spans_json(view->profile, grid), "functions", functions_json(tree),
			  "labels", err ? NULL : page_labels_json(&labels, view->profile));
	if (!rest)
		return -ENOMEM;
	json_dumpf(rest, out, JSON_COMPACT | JSON_EMBED);
	fputc('}', out);
	return 0;
}
