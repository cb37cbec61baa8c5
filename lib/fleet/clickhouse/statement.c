#include "fleet/clickhouse/statement.h"

#include <assert.h>
#include <inttypes.h>
#include <stdarg.h>
#include <sys/random.h>

#include "base/clock.h"
#include "fleet/clickhouse/interruption.h"
#include "format/gzip.h"

#define DEFAULT_DATABASE "profd"
#define MAX_CANCEL_NS (2 * NS_PER_S)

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

static bool is_interrupted(const void *interruption)
{
	return interruption_is_pending(interruption);
}

static bool has_passed(const void *deadline_ns)
{
	return clock_ns(CLOCK_MONOTONIC) > *(const int64_t *)deadline_ns;
}

/* Any user may end a statement of its own. If that fails, there is nothing more to try. */
static void cancel(struct http *http, const char *id)
{
	char text[96];
	int64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + MAX_CANCEL_NS;
	const struct http_request request = {
		.body = text,
		.body_size =
			snprintf(text, sizeof(text), "KILL QUERY WHERE query_id = '%s' ASYNC", id),
		.should_give_up = has_passed,
		.context = &deadline_ns,
	};
	CLEANUP(buffer_release) struct buffer reply = { 0 };
	struct error ignored;
	http_post(http, &request, &reply, &ignored);
}

static int post_or_cancel(struct http *http, struct http_request request, const char *id,
			  struct buffer *rows, struct error *error)
{
	CLEANUP(interruption_release) struct interruption interruption;
	interruption_hold(&interruption);
	request.should_give_up = is_interrupted;
	request.context = &interruption;
	int err = http_post(http, &request, rows, error);
	if (err == -EIO)
		cancel(http, id);
	return err;
}

int clickhouse_select(struct http *http, struct statement *statement, struct buffer *rows,
		      struct error *error)
{
	statement_add(statement, " FORMAT RowBinary%c", '\0');
	if (statement->text.failed)
		return error_no_memory(error);

	uint64_t number;
	char id[32];
	if (getrandom(&number, sizeof(number), 0) < 0)
		return error_set(error, -errno, "cannot get random bytes: %s", strerror(errno));
	snprintf(id, sizeof(id), "profctl-%016" PRIx64, number);

	struct http_field parameters[2 * MAX_VALUE_TABLES + 5] = {
		{ "query_id", id },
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
		parameters[4 + 2 * i] = (struct http_field){ names[2 * i], table->structure };
		parameters[5 + 2 * i] = (struct http_field){ names[2 * i + 1], "RowBinary" };
		files[i] = (struct http_file){ table->name, &table->rows };
	}
	struct http_request request = { .parameters = parameters,
					.files = statement->n_tables ? files : NULL };
	return post_or_cancel(http, request, id, rows, error);
}

int clickhouse_insert(struct http *http, const char *target, const struct buffer *rows,
		      struct error *error)
{
	if (!rows->failed && !rows->bytes.n)
		return 0;
	CLEANUP(free) char *query = NULL;
	CLEANUP(free) void *body = NULL;
	size_t size;
	if (rows->failed || asprintf(&query, "INSERT INTO %s", target) < 0 ||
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
