#include "fleet/clickhouse/exchange.h"

int exchange_check(const struct exchange *exchange, int err)
{
	if (err == -EBADMSG)
		return error_set(exchange->error, err,
				 "the reply makes no sense; is that ClickHouse's HTTP port?");
	if (err == -E2BIG)
		return error_set(exchange->error, err, "the answer is too large");
	return err < 0 ? error_no_memory(exchange->error) : 0;
}

/* Until parts are merged, each host's copy of a row is there. */
static int look_up(const struct exchange *exchange, const char *select,
		   const struct id_table *wanted, struct buffer *rows)
{
	if (!wanted->ids.n)
		return 0;
	CLEANUP(statement_release) struct statement statement = { 0 };
	struct value_table *ids = statement_add_table(&statement, OF_IDS);
	put_raw(&ids->rows, wanted->ids.items, wanted->ids.n * sizeof(uint64_t));
	statement_add(&statement, "%s PREWHERE id IN %s GROUP BY id", select, ids->name);
	return exchange_run(exchange, &statement, rows);
}

int ask_for_names(const struct exchange *exchange, struct result *result)
{
	CLEANUP(buffer_release) struct buffer stacks = { 0 };
	CLEANUP(buffer_release) struct buffer frames = { 0 };
	int err =
		look_up(exchange, "SELECT id, any(frame_ids) FROM stacks", &result->stacks, &stacks)
			?: exchange_check(exchange,
					  result_note_frames(result, buffer_reader(&stacks)));
	err = err
		      ?: look_up(exchange,
				 "SELECT id, any(kind), any(flags), any(name), any(file), any(source) FROM frames",
				 &result->frames, &frames);
	return err
		       ?: exchange_check(
				  exchange,
				  result_read_frames(result, buffer_reader(&frames))
					  ?: result_read_stacks(result, buffer_reader(&stacks)));
}
