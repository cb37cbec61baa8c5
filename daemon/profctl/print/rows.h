/* Printing rows, as a table or as JSON. Failures print, and give an exit status. */
#pragma once

#include "analysis/sample_groups.h"
#include "format/text/table.h"
#include "profctl/cli/grouping.h"
#include "profctl/print/heading.h"

/* The options that every table has, for a struct that holds them as its member "rows". */
struct row_options {
	bool json;
	size_t limit;
};
#define JSON_FLAG(type)                                                             \
	{                                                                           \
		0, "json", NULL, "print JSON", flag_true, offsetof(type, rows.json) \
	}
#define LIMIT_FLAG(type, help)                                                  \
	{                                                                       \
		'n', "limit", "N", help, flag_limit, offsetof(type, rows.limit) \
	}

/* The width of stdout, or SIZE_MAX if it is no terminal. */
size_t terminal_width(void);

/* Whether stdout is a terminal that may be coloured. */
bool wants_color(void);

/* A field that is missing, as it may be from a daemon of another version, reads as 0 or "". */
uint64_t count_field(const json_t *object, const char *field);
const char *string_field(const json_t *object, const char *field);

/* Takes over @row, which may be NULL for lack of memory. */
int add_row(json_t *rows, json_t *row);

/* Takes over @document, likewise. */
int print_json(json_t *document);

/* The document that --json prints: @answer's summary, and @rows, the first of @n_rows. */
json_t *rows_json(const struct answer *answer, json_t *rows, size_t n_rows);

/* Says how many of @n_rows were left out of @rows, if any. */
void note_hidden_rows(const json_t *rows, size_t n_rows);

/* Prints nothing if there are no rows. */
void print_table(const struct table *table, const json_t *rows, size_t n_rows);

void add_label_columns(struct table *table, const struct key_list *keys);

/* An object with a member for each key, of a group or a tree's @node. An empty value is null. */
json_t *group_labels_json(const struct sample_groups *groups, uint32_t group);
json_t *node_labels_json(const struct call_tree *tree, uint32_t node, const struct key_list *keys);

/* Ends a line with "  key=value" for each of @labels. */
void print_labels(json_t *labels);

/* The self and total costs of @rank, as the fields of a row. */
json_t *costs_json(const struct summary *summary, const struct rank *rank);

/* A row that says what @rank stands for, followed by the fields of @costs, which it takes over. */
json_t *grouped_row(const struct grouping *grouping, const struct call_tree *tree,
		    const struct rank *rank, json_t *costs);

void add_grouping_columns(struct table *table, const struct grouping *grouping);

/* How text shows a named container's unit or id: "web (4f1c9a07be5d)". NULL for any other label. */
json_t *short_label(const struct profile *profile, const char *key, const char *value);

/* These put that in place of such labels. JSON keeps the labels as they are. */
void shorten_labels(json_t *labels, const struct profile *profile);
void shorten_rows(json_t *rows, const struct profile *profile);
