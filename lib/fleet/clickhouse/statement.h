/*
 * Statements over ClickHouse's HTTP interface, in the database profd unless the URL names another.
 * Values never enter the text of a statement: they travel beside it, as external tables.
 */
#pragma once

#include "fleet/clickhouse/row_binary.h"
#include "fleet/http.h"

enum {
	MAX_VALUE_TABLES = 72
};

/* One column, named value. */
struct value_table {
	char name[24];
	const char *structure;
	struct buffer rows;
};

/* Zeroed, it is empty. If memory runs out, clickhouse_select() says so. */
struct statement {
	struct buffer text;
	struct value_table tables[MAX_VALUE_TABLES];
	size_t n_tables;
};

/* For CLEANUP(statement_release). */
void statement_release_cleanup(struct statement *statement);

PRINTF(2) void statement_add(struct statement *statement, const char *format, ...);

#define OF_STRINGS "value String"
#define OF_IDS "value UInt64"
#define OF_TIMES "value DateTime"

/* Adds a table with one of those structures, and gives it to be filled. */
struct value_table *statement_add_table(struct statement *statement, const char *structure);

/*
 * Appends the result to @rows, as RowBinary. If the time runs out or the process is told to end,
 * ClickHouse is first asked to stop.
 */
int clickhouse_select(struct http *http, struct statement *statement, struct buffer *rows,
		      struct error *error);

/* @target is a table, its columns and a format. Returns once every shard has stored its rows. */
int clickhouse_insert(struct http *http, const char *target, const struct buffer *rows,
		      struct error *error);

/* Whether that is why one of those two has returned @err. */
static inline bool is_missing_table(int err, const struct error *error)
{
	return err == -EREMOTE && error->http_status == 404;
}
