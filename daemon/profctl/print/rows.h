/* Printing rows, as a table or as JSON. Failures print, and give an exit status. */
#pragma once

#include "analysis/call_tree.h"
#include "format/text/table.h"
#include "profctl/print/heading.h"

/* The options that every table has, for a struct that holds them as its member "listing". */
struct listing {
	bool json;
	size_t limit;
};
#define JSON_FLAG(type)                                                                \
	{                                                                              \
		0, "json", NULL, "print JSON", flag_true, offsetof(type, listing.json) \
	}
#define LIMIT_FLAG(type, help)                                                     \
	{                                                                          \
		'n', "limit", "N", help, flag_limit, offsetof(type, listing.limit) \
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
json_t *listing_json(const struct selection *selection, const struct answer *answer, json_t *rows,
		     size_t n_rows);

/* Says how many of @n_rows were left out of @rows, if any. */
void note_hidden_rows(const json_t *rows, size_t n_rows);

/* Prints nothing if there are no rows. */
void print_table(const struct table *table, const json_t *rows, size_t n_rows);

void add_label_columns(struct table *table, const struct key_list *keys);

/* An object with a member for each of @keys. An empty value is null. */
json_t *labels_json(const struct key_list *keys, const char *const *values);

/* The same, for the groups that lead to @node. */
json_t *node_labels_json(const struct call_tree *tree, uint32_t node, const struct key_list *keys);

/* Ends a line with "  key=value" for each of @labels. */
void print_labels(json_t *labels);

/* For qsort(): the larger comes first. */
static inline int descending(double a, double b)
{
	return (a < b) - (a > b);
}
