/* The statements that answer one question, and the steps that any way of answering takes. */
#pragma once

#include "fleet/clickhouse/result.h"
#include "fleet/clickhouse/statement.h"

struct exchange {
	struct http *http;
	const struct fleet_question *question;
	struct error *error;
	struct result result;
	struct time_range first_step; /* once the windows are known, as is the next */
	uint64_t n_windows;
};

/* For what the functions of result.h return. */
int exchange_check(const struct exchange *exchange, int err);

static inline int exchange_run(const struct exchange *exchange, struct statement *statement,
			       struct buffer *rows)
{
	return clickhouse_select(exchange->http, statement, rows, exchange->error);
}

/* Reads the stacks and the frames that @result has ids of. */
int ask_for_names(const struct exchange *exchange, struct result *result);
