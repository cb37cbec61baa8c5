#include "fleet/clickhouse/statement.h"

#include <assert.h>
#include <stdarg.h>

#include "format/gzip.h"

#define DEFAULT_DATABASE "profd"

void statement_release_cleanup(struct statement *statement)
{
	buffer_release_cleanup(&statement->text);
	for (size_t i = 0; i < statement->n_tables; i++)
		buffer_release_cleanup(&statement->tables[i].rows);
}

void statement_add(struct statement *statement, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	char *text;
	int length = vasprintf(&text, format, arguments);
	va_end(arguments);
	statement->text.failed |= length < 0;
	if (length < 0)
		return;
	put_raw(&statement->text, text, length);
	free(text);
}

struct value_table *statement_add_table(struct statement *statement, const char *structure)
{
	assert(statement->n_tables < MAX_VALUE_TABLES);
	struct value_table *table = &statement->tables[statement->n_tables++];
	snprintf(table->name, sizeof(table->name), "given%u", (unsigned)statement->n_tables);
	table->structure = structure;
	return table;
}

int clickhouse_select(struct http *http, struct statement *statement, struct buffer *rows,
		      struct error *error)
{
	statement_add(statement, " FORMAT RowBinary%c", '\0');
	if (statement->text.failed)
		return error_no_memory(error);

	struct http_field parameters[2 * MAX_VALUE_TABLES + 4] = {
		{ "database", DEFAULT_DATABASE },
		/* Otherwise an error may follow the status 200, and pass for rows. */
		{ "wait_end_of_query", "1" },
		{ "query", (const char *)statement->text.bytes.items },
	};
	struct http_file files[MAX_VALUE_TABLES + 1] = { 0 };
	char names[2 * MAX_VALUE_TABLES][48];
	for (size_t i = 0; i < statement->n_tables; i++) {
		const struct value_table *table = &statement->tables[i];
		snprintf(names[2 * i], sizeof(*names), "%s_structure", table->name);
		snprintf(names[2 * i + 1], sizeof(*names), "%s_format", table->name);
		parameters[3 + 2 * i] = (struct http_field){ names[2 * i], table->structure };
		parameters[4 + 2 * i] = (struct http_field){ names[2 * i + 1], "RowBinary" };
		files[i] = (struct http_file){ table->name, &table->rows };
	}
	struct http_request request = { .parameters = parameters,
					.files = statement->n_tables ? files : NULL };
	return http_post(http, &request, rows, error);
}

int clickhouse_insert(struct http *http, const char *target, const struct buffer *rows,
		      struct error *error)
{
	if (!rows->failed && !rows->bytes.n)
		return 0;
	CLEANUP(free) char *query = NULL;
	CLEANUP(free) void *body = NULL;
	size_t size;
	if (rows->failed || asprintf(&query, "INSERT INTO %s FORMAT RowBinary", target) < 0 ||
	    gzip_compress(rows->bytes.items, rows->bytes.n, &body, &size) < 0)
		return error_no_memory(error);

	const struct http_field parameters[] = {
		{ "database", DEFAULT_DATABASE },
		{ "insert_distributed_sync", "1" },
		{ "query", query },
		{ 0 },
	};
	const struct http_field headers[] = {
		{ "Content-Type", "application/octet-stream" },
		{ "Content-Encoding", "gzip" },
		{ 0 },
	};
	struct http_request request = {
		.parameters = parameters, .headers = headers, .body = body, .body_size = size
	};
	CLEANUP(buffer_release) struct buffer reply = { 0 };
	int err = http_post(http, &request, &reply, error);
	/* A proxy's login page is no receipt. */
	if (err == 0 && reply.bytes.n)
		return error_set(error, -EPROTO,
				 "the reply makes no sense; is that ClickHouse's HTTP port?");
	return err;
}
