#include "fleet/clickhouse/query.h"

#include <inttypes.h>

#include "base/clock.h"
#include "fleet/clickhouse/conditions.h"
#include "fleet/clickhouse/event_bits.h"
#include "fleet/clickhouse/result.h"
#include "fleet/host_identity.h"

#define START_NS "toInt64(toUInt32(start)) * 1000000000"
#define LAST_NS "(toInt64(toUInt32(start)) + seconds) * 1000000000 - 1"

enum {
	MAX_WINDOW_S = 3600
};

struct query_state {
	struct http *http;
	const struct fleet_question *question;
	struct error *error;
	struct result result;
	struct time_range first_step; /* once the windows are known */
};

/* For what the functions of result.h return. */
static int checked(const struct query_state *state, int err)
{
	if (err == -EBADMSG)
		return error_set(state->error, err,
				 "the reply makes no sense; is that ClickHouse's HTTP port?");
	if (err == -E2BIG)
		return error_set(state->error, err, "the answer is too large");
	return err < 0 ? error_no_memory(state->error) : 0;
}

static int run(struct query_state *state, struct statement *statement, struct buffer *rows)
{
	return clickhouse_select(state->http, statement, rows, state->error);
}

/* DateTime has 32 bits. */
static uint32_t seconds_of(int64_t time_ns)
{
	return MIN(MAX(time_ns / NS_PER_S, 0), INT32_MAX);
}

static void add_starts(struct statement *statement, struct time_range starts)
{
	statement_add(statement, " start >= toDateTime(%u) AND start <= toDateTime(%u)",
		      seconds_of(starts.start_ns), seconds_of(starts.end_ns - 1));
}

/* Those that count and overlap the range. Their length is known only after FINAL has chosen. */
static void add_windows(struct statement *statement, const struct fleet_question *question)
{
	const struct selector *selector = question->selector;
	statement_add(statement, " FROM windows FINAL WHERE");
	add_starts(statement, (struct time_range){ selector->since_ns - MAX_WINDOW_S * NS_PER_S,
						   selector->until_ns });
	statement_add(statement, " AND seconds > 0 AND toUInt32(start) + seconds > %u",
		      seconds_of(selector->since_ns));
	if (selector->event)
		statement_add(statement, " AND bitAnd(losses, %u) = 0",
			      event_off_bit(sized(selector->event)));
	add_host_condition(statement, &question->hosts);
}

static int ask_for_windows(struct query_state *state)
{
	CLEANUP(statement_release) struct statement statement = { 0 };
	CLEANUP(buffer_release) struct buffer rows = { 0 };
	statement_add(&statement, "SELECT start, seconds, max(sampled_ns), toUInt32(sum(cpus)),"
				  " sum(kept), sum(idle), sum(lost), groupBitOr(losses)");
	add_windows(&statement, state->question);
	statement_add(&statement, " GROUP BY start, seconds ORDER BY start, seconds");
	return run(state, &statement, &rows)
		       ?: checked(state, result_read_windows(&state->result, buffer_reader(&rows)));
}

static int count_hosts(struct query_state *state, uint64_t *ret)
{
	CLEANUP(statement_release) struct statement statement = { 0 };
	CLEANUP(buffer_release) struct buffer rows = { 0 };
	statement_add(&statement, "SELECT uniqExact(host)");
	add_windows(&statement, state->question);
	int err = run(state, &statement, &rows);
	struct reader reader = buffer_reader(&rows);
	*ret = reader_uint(&reader, 8);
	return err;
}

static bool reads_stacks(const struct fleet_question *question)
{
	return !question->selector->no_stacks || has_patterns(&question->patterns);
}

/* Adds the number of the step that holds @time, which is START_NS or LAST_NS. */
static void add_step(struct statement *statement, const struct query_state *state, const char *time)
{
	statement_add(statement, "intDiv(%s - (%" PRId64 "), %" PRId64 ")", time,
		      state->first_step.start_ns,
		      state->first_step.end_ns - state->first_step.start_ns);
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
static void add_batch_condition(struct statement *statement, const struct query_state *state)
{
	const struct selector *selector = state->question->selector;
	bool is_level = selector_names_event(selector, EVENT_HEAP_LIVE);
	statement_add(statement, " AND batch GLOBAL IN (SELECT %s",
		      is_level ? "argMax(batch, start)" : "batch");
	add_windows(statement, state->question);
	if (is_level)
		statement_add(statement, " GROUP BY host");
	if (is_level && selector->step_ns > STEP_EXACT) {
		statement_add(statement, ", ");
		add_step(statement, state, START_NS);
	}
	statement_add(statement, ")");
}

/*
 * Without @is_exact it is faster, and a repeated insert may count twice. Rows with one key are
 * equal, so PREWHERE may choose among them before FINAL does.
 */
static void add_samples(struct statement *statement, const struct query_state *state, bool is_exact)
{
	const struct fleet_question *question = state->question;
	struct time_range starts = state->result.extent;
	statement_add(statement, " FROM samples%s", is_exact ? " FINAL" : "");
	if (reads_stacks(question))
		statement_add(statement, " ARRAY JOIN stack_ids AS stack, leaf_ids AS leaf,"
					 " counts AS n, weights AS weight");
	statement_add(statement, " PREWHERE");
	add_starts(statement, starts);
	add_host_condition(statement, &question->hosts);
	add_label_conditions(statement, question->selector);
	add_batch_condition(statement, state);
	if (has_patterns(&question->patterns))
		statement_add(statement, " WHERE 1");
	add_stack_conditions(statement, &question->patterns, starts.start_ns / NS_PER_DAY);
}

/* The range that a sum is spread over: its window, or a moment if that lies within one step. */
static void add_times(struct statement *statement, const struct query_state *state)
{
	struct time_range step = state->first_step;
	statement_add(statement, ", toInt64(if(((");
	add_step(statement, state, START_NS);
	statement_add(statement, " AS step) = ");
	add_step(statement, state, LAST_NS);
	statement_add(statement,
		      " AS fits), greatest(step * %" PRId64 " + (%" PRId64 "), toInt64(%" PRId64
		      ")), " START_NS ")) AS from_ns",
		      step.end_ns - step.start_ns, step.start_ns, state->result.extent.start_ns);
	statement_add(statement, ", toInt64(if(fits, from_ns, " LAST_NS ") + 1) AS to_ns");
}

/*
 * Adds what tells sums apart besides their stack, as result_read_sums() expects it, and then the
 * names of those columns to @names.
 */
static void add_keys(struct statement *statement, const struct query_state *state,
		     struct statement *names)
{
	const struct fleet_question *question = state->question;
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
		add_times(statement, state);
		statement_add(names, ", from_ns, to_ns");
	}
	statement->text.failed |= names->text.failed;
}

/* The heaviest stacks, as many as make about max_sums sums. */
static int choose_stacks(struct query_state *state, struct buffer *ids)
{
	CLEANUP(statement_release) struct statement statement = { 0 };
	CLEANUP(statement_release) struct statement names = { 0 };
	CLEANUP(buffer_release) struct buffer rows = { 0 };
	const struct fleet_question *question = state->question;
	if (question->n_keys || question->all_labels || question->selector->step_ns > 0) {
		statement_add(&statement, "SELECT stack, uniq(");
		add_keys(&statement, state, &names);
		statement_add(&statement, ")");
	} else {
		statement_add(&statement, "SELECT stack, toUInt64(1)");
	}
	add_samples(&statement, state, false);
	statement_add(&statement, " GROUP BY stack ORDER BY sum(weight) DESC, stack LIMIT %d",
		      MAX_FLEET_STACKS);
	int err = run(state, &statement, &rows);

	/* The empty stack needs no room, and keeps the table from being empty. */
	PUT_FIXED(ids, uint64_t, 0);
	struct reader reader = buffer_reader(&rows);
	for (uint64_t n_sums = 0; reader_left(&reader) && n_sums < question->max_sums;) {
		PUT_FIXED(ids, uint64_t, reader_uint(&reader, 8));
		n_sums += reader_uint(&reader, 8);
	}
	return err;
}

static int ask_for_sums(struct query_state *state)
{
	CLEANUP(statement_release) struct statement statement = { 0 };
	CLEANUP(statement_release) struct statement names = { 0 };
	CLEANUP(buffer_release) struct buffer rows = { 0 };
	statement_add(&statement, "SELECT ");
	add_keys(&statement, state, &names);
	if (!state->question->selector->no_stacks) {
		struct value_table *chosen = statement_add_table(&statement, OF_IDS);
		int err = choose_stacks(state, &chosen->rows);
		if (err < 0)
			return err;
		statement_add(&statement, ", if(stack IN %s, stack, 0) AS whole_stack",
			      chosen->name);
		statement_add(&statement, ", if(stack IN %s, 0, leaf) AS only_leaf", chosen->name);
		statement_add(&names, ", whole_stack, only_leaf");
	}
	statement_add(&statement, reads_stacks(state->question)
					  ? ", sum(n), sum(weight)"
					  : ", sum(total_count), sum(total_weight)");
	add_samples(&statement, state, true);
	statement_add(&statement, " GROUP BY ");
	put_raw(&statement.text, names.text.bytes.items, names.text.bytes.n);
	statement.text.failed |= names.text.failed;
	return run(state, &statement, &rows)
		       ?: checked(state, result_read_sums(&state->result, buffer_reader(&rows)));
}

/* Until parts are merged, each host's copy of a row is there. */
static int look_up(struct query_state *state, const char *select, const struct id_table *wanted,
		   struct buffer *rows)
{
	if (!wanted->ids.n)
		return 0;
	CLEANUP(statement_release) struct statement statement = { 0 };
	struct value_table *ids = statement_add_table(&statement, OF_IDS);
	put_raw(&ids->rows, wanted->ids.items, wanted->ids.n * sizeof(uint64_t));
	statement_add(&statement, "%s PREWHERE id IN %s GROUP BY id", select, ids->name);
	return run(state, &statement, rows);
}

static int ask_for_names(struct query_state *state)
{
	struct result *result = &state->result;
	CLEANUP(buffer_release) struct buffer stacks = { 0 };
	CLEANUP(buffer_release) struct buffer frames = { 0 };
	int err = look_up(state, "SELECT id, any(frame_ids) FROM stacks", &result->stacks, &stacks)
			  ?: checked(state, result_note_frames(result, buffer_reader(&stacks)));
	err = err
		      ?: look_up(state,
				 "SELECT id, any(kind), any(flags), any(name), any(file), any(source) FROM frames",
				 &result->frames, &frames);
	return err
		       ?: checked(state,
				  result_read_frames(result, buffer_reader(&frames))
					  ?: result_read_stacks(result, buffer_reader(&stacks)));
}

int fleet_query(struct http *http, const struct fleet_question *question, struct profile **ret,
		uint64_t *ret_n_hosts, struct error *error)
{
	const char *problem = fleet_question_problem(question);
	if (problem)
		return ERROR_USAGE(error, "%s", problem);

	struct query_state state = {
		.http = http, .question = question, .error = error, .result.question = question
	};
	uint64_t n_hosts = 0;
	int err = ask_for_windows(&state);
	if (err == 0 && !range_is_empty(state.result.extent)) {
		state.first_step = step_at(question->selector, state.result.extent.start_ns);
		err = count_hosts(&state, &n_hosts) ?: ask_for_sums(&state) ?: ask_for_names(&state);
	}
	err = err ?: checked(&state, result_finish(&state.result, ret));
	result_release_cleanup(&state.result);
	if (err == 0)
		*ret_n_hosts = n_hosts;
	return err;
}
