#include "profctl/print/rows.h"

#include <sys/ioctl.h>

#include "format/text/units.h"
#include "profctl/cli/message.h"
#include "profile/short_names.h"

size_t terminal_width(void)
{
	struct winsize size;
	return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : SIZE_MAX;
}

bool wants_color(void)
{
	return isatty(STDOUT_FILENO) && !*(getenv("NO_COLOR") ?: "") &&
	       strcmp(getenv("TERM") ?: "dumb", "dumb") != 0;
}

uint64_t count_field(const json_t *object, const char *field)
{
	json_int_t value = json_integer_value(json_object_get(object, field));
	return MAX(value, 0);
}

const char *string_field(const json_t *object, const char *field)
{
	return json_string_value(json_object_get(object, field)) ?: "";
}

int add_row(json_t *rows, json_t *row)
{
	return json_array_append_new(rows, row) < 0 ? FAIL_NO_MEMORY() : 0;
}

int print_json(json_t *document)
{
	/* Escaping all but ASCII keeps the C1 controls in a name from reaching a terminal. */
	CLEANUP(free)
	char *text =
		json_dumps(document, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9));
	json_decref(document);
	if (!text)
		return FAIL_NO_MEMORY();
	puts(text);
	return 0;
}

json_t *rows_json(const struct answer *answer, json_t *rows, size_t n_rows)
{
	return json_pack("{so sO sI}", "summary", summary_json(answer), "rows", rows, "more_rows",
			 (json_int_t)(n_rows - json_array_size(rows)));
}

void note_hidden_rows(const json_t *rows, size_t n_rows)
{
	fflush(stdout);
	if (n_rows > json_array_size(rows))
		fprintf(stderr, "%s more; '-n all' shows them\n",
			count_text(n_rows - json_array_size(rows)).text);
}

void print_table(const struct table *table, const json_t *rows, size_t n_rows)
{
	if (n_rows == 0)
		return;
	fputc('\n', stderr);
	table_write(stdout, table, rows, terminal_width());
	note_hidden_rows(rows, n_rows);
}

void add_label_columns(struct table *table, const struct key_list *keys)
{
	for (size_t i = 0; i < keys->n; i++)
		table_add_column(table, keys->items[i], keys->items[i], CELL_LABEL);
}

static json_t *labels_json(const struct key_list *keys, const char *const *values)
{
	json_auto_t *labels = json_object();
	for (size_t i = 0; i < keys->n; i++) {
		json_t *value = values[i] && *values[i] ? text_json(values[i]) : json_null();
		if (json_object_set_new(labels, keys->items[i], value) < 0)
			return NULL;
	}
	return TAKE(labels);
}

json_t *group_labels_json(const struct sample_groups *groups, uint32_t group)
{
	const char *values[MAX_KEYS] = { 0 };
	for (size_t i = 0; i < groups->keys->n; i++)
		values[i] =
			string_table_get(&groups->strings, groups->values.items[group].strings[i]);
	return labels_json(groups->keys, values);
}

json_t *node_labels_json(const struct call_tree *tree, uint32_t node, const struct key_list *keys)
{
	const char *values[MAX_KEYS] = { 0 };
	for (; node; node = tree->nodes.items[node].parent)
		if (tree->nodes.items[node].depth <= keys->n)
			values[tree->nodes.items[node].depth - 1] =
				call_name(tree, tree->nodes.items[node].function);
	return labels_json(keys, values);
}

json_t *short_label(const struct profile *profile, const char *key, const char *value)
{
	struct short_name name;
	if ((strcmp(key, "unit") != 0 && strcmp(key, "container") != 0) ||
	    !find_short_name(profile, key, value, &name))
		return NULL;
	char text[sizeof(name) + sizeof(" ()")];
	snprintf(text, sizeof(text), "%s (%s)", name.text, name.id);
	return text_json(text);
}

void shorten_labels(json_t *labels, const struct profile *profile)
{
	for (void *at = json_object_iter(labels); at; at = json_object_iter_next(labels, at)) {
		json_t *name = short_label(profile, json_object_iter_key(at),
					   json_string_value(json_object_iter_value(at)) ?: "");
		if (name)
			json_object_iter_set_new(labels, at, name);
	}
}

void shorten_rows(json_t *rows, const struct profile *profile)
{
	for (size_t i = 0; i < json_array_size(rows); i++)
		shorten_labels(json_object_get(json_array_get(rows, i), "labels"), profile);
}

void print_labels(json_t *labels)
{
	const char *key;
	json_t *value;
	json_object_foreach(labels, key, value) {
		printf("  %s=", key);
		text_write(stdout, json_string_value(value) ?: "-", TEXT_LINE);
	}
	putchar('\n');
}

json_t *costs_json(const struct summary *summary, const struct rank *rank)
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

json_t *grouped_row(const struct grouping *grouping, const struct call_tree *tree,
		    const struct rank *rank, json_t *costs)
{
	const char *name = call_name(tree, rank->function), *file = call_file(tree, rank->function);
	const char *kind = call_kind_name(tree->functions.items[rank->function].kind);
	if (grouping->identity == CALLS_BY_FILE)
		file = name;
	if (grouping->identity == CALLS_BY_FILE || grouping->identity == CALLS_NONE)
		name = kind = NULL;

	json_auto_t *row =
		json_pack("{so ss* ss* ss*}", "labels",
			  node_labels_json(tree, rank->group, &grouping->labels), "function", name,
			  "kind", kind, "file", rank->function && *file ? file : NULL);
	return json_object_update_new(row, costs) < 0 ? NULL : TAKE(row);
}

void add_grouping_columns(struct table *table, const struct grouping *grouping)
{
	add_label_columns(table, &grouping->labels);
	if (grouping->identity == CALLS_BY_FILE)
		table_add_column(table, "file", "file", CELL_PATH);
	if (grouping->identity == CALLS_BY_NAME_AND_FILE)
		table_add_column(table, "file", "file", CELL_FILE_NAME);
	if (grouping->identity == CALLS_BY_NAME || grouping->identity == CALLS_BY_NAME_AND_FILE)
		table_add_column(table, "function", "function", CELL_FUNCTION);
}
