#include "fleet/clickhouse/function_query.h"

#include <inttypes.h>

#include "base/clock.h"
#include "fleet/clickhouse/conditions.h"
#include "fleet/clickhouse/function_result.h"
#include "fleet/clickhouse/function_rows.h"

/* Past these, the usual way is taken, which folds the lighter stacks. */
enum {
	MAX_ROWS = 3000000,
	MAX_WHOLE_STACKS = 500000,
	/* Or half of all, if that is more. */
	MAX_CORRECTIONS = 1000,
};

static bool has_labels(const struct selector *selector)
{
	return selector->pids.n || selector->comms.n || selector->units.n || selector->cgroups.n ||
	       selector->containers.n || selector->labels.n;
}

static bool suits(const struct fleet_question *question)
{
	const struct selector *selector = question->selector;
	return question->flat_view && !question->n_keys && !question->all_labels &&
	       !question->hosts.n && !has_patterns(&question->patterns) && !has_labels(selector) &&
	       !selector->step_ns && selector->event && has_function_sums(selector->event);
}

/*
 * Where most of the windows start that hold the range's first moment. Any other time would do too,
 * with more corrections.
 */
static int ask_for_first_start(const struct exchange *exchange, uint32_t *ret)
{
	CLEANUP(statement_release) struct statement statement = { 0 };
	CLEANUP(buffer_release) struct buffer rows = { 0 };
	int64_t since_ns = exchange->question->selector->since_ns;
	*ret = seconds_of(MAX(since_ns, exchange->result.extent.start_ns));
	if (since_ns <= exchange->result.extent.start_ns)
		return 0;
	statement_add(&statement, "SELECT start");
	add_windows_in(&statement, (struct time_range){ since_ns, since_ns + 1 });
	statement_add(&statement, " GROUP BY start ORDER BY count() DESC, start LIMIT 1");
	int err = exchange_run(exchange, &statement, &rows);
	struct reader reader = buffer_reader(&rows);
	*ret = reader_uint(&reader, 4) ?: *ret;
	return err;
}

static void add_period(struct statement *statement, unsigned minutes, uint32_t from_s,
		       uint32_t to_s)
{
	statement_add(statement,
		      "minutes = %u AND start >= toDateTime(%u) AND start < toDateTime(%u)",
		      minutes, from_s, to_s);
}

/* The whole hours between @from_s and @to_s, and the minutes on either side of them. */
static void add_periods(struct statement *statement, uint32_t from_s, uint32_t to_s)
{
	from_s -= from_s % 60;
	to_s = (to_s + 59) / 60 * 60;
	uint32_t first_hour_s = MIN((from_s + 3599) / 3600 * 3600, to_s);
	uint32_t last_hour_s = MAX(to_s - to_s % 3600, first_hour_s);
	add_period(statement, 1, from_s, first_hour_s);
	statement_add(statement, " OR ");
	add_period(statement, 60, first_hour_s, last_hour_s);
	statement_add(statement, " OR ");
	add_period(statement, 1, last_hour_s, to_s);
}

/*
 * Each window that counts is taken off its ROW_WINDOW, so those that remain need correcting. The
 * table is read once, so that counts and sums agree even while inserts go on.
 */
static int ask_for_sums(const struct exchange *exchange, struct function_result *result)
{
	CLEANUP(statement_release) struct statement statement = { 0 };
	CLEANUP(buffer_release) struct buffer rows = { 0 };
	const struct fleet_question *question = exchange->question;
	const struct selector *selector = question->selector;
	uint32_t from_s;
	int err = ask_for_first_start(exchange, &from_s);
	if (err < 0)
		return err;

	struct value_table *events = statement_add_table(&statement, OF_STRINGS);
	put_string(&events->rows, selector->event);
	put_string(&events->rows, "");
	statement_add(&statement,
		      "SELECT kind, id, max(weight_unit), max(window_start), sum(self_count) AS a,"
		      " sum(self_weight) AS b, sum(callees_count) AS c, sum(callees_weight) AS d"
		      " FROM (SELECT kind, id, weight_unit, window_start, self_count, self_weight,"
		      " callees_count, callees_weight FROM function_sums"
		      " WHERE event IN %s AND shown_in IN (%d, %d) AND (",
		      events->name, SHOWN_IN_BOTH, question->flat_view);
	add_periods(&statement, from_s,
		    seconds_of(MIN(selector->until_ns, exchange->result.extent.end_ns) - 1) + 1);
	statement_add(&statement,
		      ") UNION ALL SELECT toUInt8(%d), batch, toUInt8(0), start, %" PRIu64
		      ", toUInt64(0), toUInt64(0), toUInt64(0)",
		      ROW_WINDOW, UINT64_MAX);
	add_windows_in(&statement, (struct time_range){ selector->since_ns, selector->until_ns });
	statement_add(&statement,
		      " AND batch != 0) GROUP BY kind, id"
		      " HAVING a != 0 OR b != 0 OR c != 0 OR d != 0 LIMIT %d",
		      MAX_ROWS + 1);
	return exchange_run(exchange, &statement, &rows)
		       ?: exchange_check(exchange,
					 function_result_read_sums(result, buffer_reader(&rows)));
}

static void add_batches(struct statement *statement, const struct correction *first, size_t n)
{
	struct value_table *starts = statement_add_table(statement, OF_TIMES);
	struct value_table *batches = statement_add_table(statement, OF_IDS);
	for (size_t i = 0; i < n; i++) {
		PUT_FIXED(&starts->rows, uint32_t, first[i].start_s);
		PUT_FIXED(&batches->rows, uint64_t, first[i].batch);
	}
	statement_add(statement, " PREWHERE start IN %s AND batch IN %s", starts->name,
		      batches->name);
}

/* Tables expire one at a time, and a replica may lag. Returns 1 if all @n have their samples. */
static int has_samples(const struct exchange *exchange, const struct correction *first, size_t n)
{
	CLEANUP(statement_release) struct statement statement = { 0 };
	CLEANUP(buffer_release) struct buffer rows = { 0 };
	statement_add(&statement, "SELECT uniqExact(batch) FROM samples");
	add_batches(&statement, first, n);
	int err = exchange_run(exchange, &statement, &rows);
	struct reader reader = buffer_reader(&rows);
	return err ?: reader_uint(&reader, 8) == n;
}

/* For @n windows with the same excess. */
static int ask_for_stacks(const struct exchange *exchange, const struct correction *first, size_t n,
			  struct function_result *result)
{
	CLEANUP(statement_release) struct statement statement = { 0 };
	CLEANUP(buffer_release) struct buffer rows = { 0 };
	statement_add(&statement,
		      "SELECT stack, max(weight_unit), sum(n), sum(weight) FROM samples FINAL"
		      " ARRAY JOIN stack_ids AS stack, counts AS n, weights AS weight");
	add_batches(&statement, first, n);
	add_label_conditions(&statement, exchange->question->selector);
	statement_add(&statement, " GROUP BY stack LIMIT %d", MAX_WHOLE_STACKS + 1);
	return exchange_run(exchange, &statement, &rows)
		       ?: exchange_check(exchange,
					 function_result_read_stacks(result, buffer_reader(&rows),
								     -first->excess));
}

static bool is_too_large(const struct function_result *result)
{
	return result->sums.n + result->corrections.n > MAX_ROWS ||
	       result->named.stacks.ids.n > MAX_WHOLE_STACKS;
}

static int compare_excess(const void *left, const void *right)
{
	const struct correction *a = left, *b = right;
	return COMPARE(a->excess, b->excess);
}

/* Returns 1 once every window that counts is in the sums once, and no other; or 0 to give up. */
static int correct(const struct exchange *exchange, struct function_result *result)
{
	size_t n_all = result->corrections.n;
	if (n_all > MAX(MAX_CORRECTIONS, exchange->n_windows / 2) || is_too_large(result))
		return 0;
	ARRAY_SORT(&result->corrections, compare_excess);
	const struct correction *all = result->corrections.items;
	int status = n_all ? has_samples(exchange, all, n_all) : 1;
	for (size_t first = 0, end = 0; status > 0 && first < n_all; first = end) {
		while (end < n_all && all[end].excess == all[first].excess)
			end++;
		status = ask_for_stacks(exchange, &all[first], end - first, result)
				 ?: !is_too_large(result);
	}
	return status;
}

int ask_for_functions(struct exchange *exchange, struct fleet_answer *ret)
{
	if (!suits(exchange->question))
		return 0;
	CLEANUP(function_result_release) struct function_result result = { 0 };
	int err = exchange_check(exchange, function_result_init(&result, exchange->question))
			  ?: ask_for_sums(exchange, &result);
	if (is_missing_table(err, exchange->error))
		return 0;
	int status = err ?: correct(exchange, &result);
	if (status <= 0)
		return status;
	err = ask_for_names(exchange, &result.named);
	if (err < 0)
		return err;
	err = function_result_finish(&result, &exchange->result, ret);
	return err == -ERANGE ? 0 : exchange_check(exchange, err) ?: 1;
}
