#include "fleet/clickhouse/query.h"

#include <inttypes.h>

#include "base/clock.h"
#include "fleet/clickhouse/conditions.h"
#include "fleet/clickhouse/event_bits.h"
#include "fleet/clickhouse/function_query.h"
#include "fleet/host_identity.h"

#define START_NS "toInt64(toUInt32(start)) * 1000000000"
#define LAST_NS "(toInt64(toUInt32(start)) + seconds) * 1000000000 - 1"

static void add_windows(struct statement *statement, const struct fleet_question *question)
{
	const struct selector *selector = question->selector;
	add_windows_in(statement, (struct time_range){ selector->since_ns, selector->until_ns });
	if (selector->event)
		statement_add(statement, " AND bitAnd(losses, %u) = 0",
			      event_off_bit(sized(selector->event)));
	add_host_condition(statement, &question->hosts);
}

static int ask_for_windows(struct exchange *exchange)
{
	CLEANUP(statement_release) struct statement statement = { 0 };
	CLEANUP(buffer_release) struct buffer rows = { 0 };
	statement_add(&statement, "SELECT start, seconds, max(sampled_ns), toUInt32(sum(cpus)),"
				  " sum(kept), sum(idle), sum(lost), groupBitOr(losses)");
	add_windows(&statement, exchange->question);
	statement_add(&statement, " GROUP BY start, seconds ORDER BY start, seconds");
	return exchange_run(exchange, &statement, &rows)
		       ?: exchange_check(exchange, result_read_windows(&exchange->result,
								       buffer_reader(&rows)));
}

static int count_hosts(struct exchange *exchange, uint64_t *ret)
{
	CLEANUP(statement_release) struct statement statement = { 0 };
	CLEANUP(buffer_release) struct buffer rows = { 0 };
	statement_add(&statement, "SELECT uniqExact(host), count()");
	add_windows(&statement, exchange->question);
	int err = exchange_run(exchange, &statement, &rows);
	struct reader reader = buffer_reader(&rows);
	*ret = reader_uint(&reader, 8);
	exchange->n_windows = reader_uint(&reader, 8);
	return err;
}

static bool reads_stacks(const struct fleet_question *question)
{
	return !question->selector->no_stacks || has_patterns(&question->patterns);
}

/* Adds the number of the step that holds @time, which is START_NS or LAST_NS. */
static void add_step(struct statement *statement, const struct exchange *exchange, const char *time)
{
	statement_add(statement, "intDiv(%s - (%" PRId64 "), %" PRId64 ")", time,
		      exchange->first_step.start_ns,
		      exchange->first_step.end_ns - exchange->first_step.start_ns);
}

/* Steps are counted from the start of the range, and go on before it. */
static struct time_range step_at(const struct selector *selector, int64_t first_ns)
{
	int64_t step_ns = MIN(MAX(selector->step_ns, 1), MAX_TIME_NS);
	int64_t into_ns = (first_ns - MAX(selector->since_ns, 0)) % step_ns;
	int64_t start_ns = first_ns - (into_ns < 0 ? into_ns + step_ns : into_ns);
	return (struct time_range){ start_ns, start_ns + step_ns };
}

/* What is held does not add up over time, so only a host's last window of each step counts. */
static void add_batch_condition(struct statement *statement, const struct exchange *exchange)
{
	const struct selector *selector = exchange->question->selector;
	bool is_level = selector_names_event(selector, EVENT_HEAP_LIVE);
	statement_add(statement, " AND batch GLOBAL IN (SELECT %s",
		      is_level ? "argMax(batch, start)" : "batch");
	add_windows(statement, exchange->question);
	if (is_level)
		statement_add(statement, " GROUP BY host");
	if (is_level && selector->step_ns > STEP_EXACT) {
		statement_add(statement, ", ");
		add_step(statement, exchange, START_NS);
	}
	statement_add(statement, ")");
}

/*
 * Without @is_exact it is faster, and a repeated insert may count twice. Rows with one key are
 * equal, so PREWHERE may choose among them before FINAL does.
 */
static void add_samples(struct statement *statement, const struct exchange *exchange, bool is_exact)
{
	const struct fleet_question *question = exchange->question;
	struct time_range starts = exchange->result.extent;
	statement_add(statement, " FROM samples%s", is_exact ? " FINAL" : "");
	if (reads_stacks(question))
		statement_add(statement, " ARRAY JOIN stack_ids AS stack, leaf_ids AS leaf,"
					 " counts AS n, weights AS weight");
	statement_add(statement, " PREWHERE");
	add_starts(statement, starts);
	add_host_condition(statement, &question->hosts);
	add_label_conditions(statement, question->selector);
	add_batch_condition(statement, exchange);
	if (has_patterns(&question->patterns))
		statement_add(statement, " WHERE 1");
	add_stack_conditions(statement, &question->patterns, starts.start_ns / NS_PER_DAY);
}

/* The range that a sum is spread over: its window, or a moment if that lies within one step. */
static void add_times(struct statement *statement, const struct exchange *exchange)
{
	struct time_range step = exchange->first_step;
	statement_add(statement, ", toInt64(if(((");
	add_step(statement, exchange, START_NS);
	statement_add(statement, " AS step) = ");
	add_step(statement, exchange, LAST_NS);
	statement_add(statement,
		      " AS fits), greatest(step * %" PRId64 " + (%" PRId64 "), toInt64(%" PRId64
		      ")), " START_NS ")) AS from_ns",
		      step.end_ns - step.start_ns, step.start_ns, exchange->result.extent.start_ns);
	statement_add(statement, ", toInt64(if(fits, from_ns, " LAST_NS ") + 1) AS to_ns");
}

/*
 * Adds what tells sums apart besides their stack, as result_read_sums() expects it, and then the
 * names of those columns to @names.
 */
static void add_keys(struct statement *statement, const struct exchange *exchange,
		     struct statement *names)
{
	const struct fleet_question *question = exchange->question;
	statement_add(names, "event, weight_unit, period");
	for (const struct label_field *column = label_columns; column->name; column++)
		if (question_keeps(question, column->name))
			statement_add(names, ", %s", column->name);
	if (question_keeps(question, HOST_LABEL))
		statement_add(names, ", host");
	put_raw(&statement->text, names->text.bytes.items, names->text.bytes.n);

	if (question->all_labels) {
		statement_add(statement,
			      ", arrayMap(i -> if(i %% 2 = 1, label_keys[intDiv(i + 1, 2)],"
			      " label_values[intDiv(i, 2)]),"
			      " arrayEnumerate(arrayConcat(label_keys, label_values))) AS pairs");
		statement_add(names, ", pairs");
	}
	for (size_t i = 0; !question->all_labels && i < question->n_keys; i++) {
		if (!is_free_form(question->keys[i]))
			continue;
		statement_add(statement, ", ");
		add_label_value(statement, question->keys[i], strlen(question->keys[i]));
		statement_add(statement, " AS label%zu", i);
		statement_add(names, ", label%zu", i);
	}
	if (question->selector->step_ns > 0) {
		add_times(statement, exchange);
		statement_add(names, ", from_ns, to_ns");
	}
	statement->text.failed |= names->text.failed;
}

/* The heaviest stacks, as many as make about max_sums sums. */
static int choose_stacks(struct exchange *exchange, struct buffer *ids)
{
	CLEANUP(statement_release) struct statement statement = { 0 };
	CLEANUP(statement_release) struct statement names = { 0 };
	CLEANUP(buffer_release) struct buffer rows = { 0 };
	const struct fleet_question *question = exchange->question;
	if (question->n_keys || question->all_labels || question->selector->step_ns > 0) {
		statement_add(&statement, "SELECT stack, uniq(");
		add_keys(&statement, exchange, &names);
		statement_add(&statement, ")");
	} else {
		statement_add(&statement, "SELECT stack, toUInt64(1)");
	}
	add_samples(&statement, exchange, false);
	statement_add(&statement, " GROUP BY stack ORDER BY sum(weight) DESC, stack LIMIT %d",
		      MAX_FLEET_STACKS);
	int err = exchange_run(exchange, &statement, &rows);

	/* The empty stack needs no room, and keeps the table from being empty. */
	PUT_FIXED(ids, uint64_t, 0);
	struct reader reader = buffer_reader(&rows);
	for (uint64_t n_sums = 0; reader_left(&reader) && n_sums < question->max_sums;) {
		PUT_FIXED(ids, uint64_t, reader_uint(&reader, 8));
		n_sums += reader_uint(&reader, 8);
	}
	return err;
}

static int ask_for_sums(struct exchange *exchange)
{
	CLEANUP(statement_release) struct statement statement = { 0 };
	CLEANUP(statement_release) struct statement names = { 0 };
	CLEANUP(buffer_release) struct buffer rows = { 0 };
	statement_add(&statement, "SELECT ");
	add_keys(&statement, exchange, &names);
	if (!exchange->question->selector->no_stacks) {
		struct value_table *chosen = statement_add_table(&statement, OF_IDS);
		int err = choose_stacks(exchange, &chosen->rows);
		if (err < 0)
			return err;
		statement_add(&statement, ", if(stack IN %s, stack, 0) AS whole_stack",
			      chosen->name);
		statement_add(&statement, ", if(stack IN %s, 0, leaf) AS only_leaf", chosen->name);
		statement_add(&names, ", whole_stack, only_leaf");
	}
	statement_add(&statement, reads_stacks(exchange->question)
					  ? ", sum(n), sum(weight)"
					  : ", sum(total_count), sum(total_weight)");
	add_samples(&statement, exchange, true);
	statement_add(&statement, " GROUP BY ");
	put_raw(&statement.text, names.text.bytes.items, names.text.bytes.n);
	statement.text.failed |= names.text.failed;
	return exchange_run(exchange, &statement, &rows)
		       ?: exchange_check(exchange,
					 result_read_sums(&exchange->result, buffer_reader(&rows)));
}

static int answer(struct exchange *exchange, struct fleet_answer *ret)
{
	struct result *result = &exchange->result;
	int err = ask_for_windows(exchange);
	if (err == 0 && !range_is_empty(result->extent)) {
		exchange->first_step =
			step_at(exchange->question->selector, result->extent.start_ns);
		err = count_hosts(exchange, &ret->n_hosts) ?: ask_for_functions(exchange, ret);
		if (err > 0)
			return 0;
		err = err ?: ask_for_sums(exchange) ?: ask_for_names(exchange, result);
	}
	return err ?: exchange_check(exchange, result_finish(result, &ret->profile));
}

int fleet_query(struct http *http, const struct fleet_question *question, struct fleet_answer *ret,
		struct error *error)
{
	const char *problem = fleet_question_problem(question);
	if (problem)
		return ERROR_USAGE(error, "%s", problem);

	struct exchange exchange = {
		.http = http, .question = question, .error = error, .result.question = question
	};
	struct fleet_answer found = { 0 };
	int err = answer(&exchange, &found);
	result_release_cleanup(&exchange.result);
	if (err == 0)
		*ret = found;
	return err;
}
