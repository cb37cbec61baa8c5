#include <pthread.h>
#include <stdatomic.h>

#include "profile/shrink.h"
#include "rig.h"

static void samples_are_exact_before_and_after_writing(UNUSED void **state)
{
	CLEANUP(rig_free) struct rig *rig = rig_new(1);
	rig_open(rig, ROOMY);
	assert_holds_all(rig);
	for (int i = 0; i < 9; i++) {
		rig_take(rig, 7 * NS_PER_S, 50);
		rig_take(rig, 4 * NS_PER_S, 30);
		assert_int_equal(rig_status(rig).unwritten_samples, 80);
		assert_holds_all(rig);
		assert_ok(history_sync(rig->history, rig->now_ns));
		assert_holds_all(rig);
	}
	struct history_status status = rig_status(rig);
	assert_int_equal(status.unwritten_samples, 0);
	assert_int_equal(status.oldest_ns, T0);
	assert_int_equal(status.last_write_ns, rig->now_ns);
	assert_true(status.bytes > 0);

	rig_open(rig, ROOMY);
	rig_run(rig, 3, TICK_NS, 20);
	assert_holds_all(rig);
}

static void any_range_is_exact_while_samples_are_kept(UNUSED void **state)
{
	CLEANUP(rig_free) struct rig *rig = rig_new(2);
	rig_open(rig, ROOMY);
	rig_run(rig, 200, 23 * NS_PER_S, 20);
	rig_take(rig, TICK_NS, 20);
	for (int i = 0; i < 40; i++) {
		/* Edges fall on samples, where an error of one nanosecond shows. */
		int64_t a = rig->fed->samples.items[draw(&rig->generator, 4020)].time_ns;
		int64_t b = rig->fed->samples.items[draw(&rig->generator, 4020)].time_ns;
		struct time_range range = { MIN(a, b), MAX(a, b) };
		struct selector selector = i % 2 ? SELECTOR_EXACT : SELECTOR_ALL;
		unsigned aspects = i % 2 ? BY_EVERYTHING : BY_PID | BY_FUNCTIONS;
		CLEANUP(profile_free)
		struct profile *answer = rig_query(rig, during(selector, range));
		assert_totals(totals_of(answer, aspects), totals_within(rig->fed, range, aspects));
		assert_int_equal(answer->losses, 0);
		assert_int_equal(answer->start_ns, range.start_ns);
		assert_int_equal(answer->end_ns, range.end_ns);
	}
}

static void totals_by_step_are_exact_across_summaries(UNUSED void **state)
{
	CLEANUP(rig_free) struct rig *rig = rig_new(3);
	rig_open(rig, ROOMY);
	rig_run(rig, 150, NS_PER_MINUTE, 30);
	struct selector selector = { .since_ns = T0 + 12345,
				     .until_ns = rig->now_ns,
				     .step_ns = 1000 * NS_PER_S,
				     .no_stacks = true };
	CLEANUP(profile_free) struct profile *answer = rig_query(rig, selector);
	assert_int_equal(answer->losses, 0);
	for (int64_t ns = selector.since_ns; ns < selector.until_ns; ns += selector.step_ns) {
		struct time_range step = { ns, ns + selector.step_ns };
		assert_totals(totals_within(answer, step, BY_PID),
			      totals_within(rig->fed, step, BY_PID));
	}
}

static void a_span_across_a_clock_step_keeps_its_counts(UNUSED void **state)
{
	CLEANUP(rig_free) struct rig *rig = rig_new(4);
	rig_open(rig, ROOMY);
	assert_ok(ARRAY_PUSH(&rig->live->spans, (struct profile_span){ 1, T0, 0, 5, 0, 4, 0 }));
	assert_ok(ARRAY_PUSH(&rig->live->spans,
			     (struct profile_span){ T0, T0 - NS_PER_HOUR, 0, 6, 0, 4, 0 }));
	rig_settle(rig);
	CLEANUP(profile_free) struct profile *answer = rig_query(rig, SELECTOR_ALL);
	assert_int_equal(span_totals(answer).idle, 11);
	assert_int_equal(span_totals(answer).end_ns, 10 * NS_PER_MINUTE);
}

static void a_query_is_bounded_in_time_and_memory(UNUSED void **state)
{
	CLEANUP(rig_free) struct rig *rig = rig_new(5);
	struct history_limits limits = ROOMY;
	limits.max_query_bytes = 128 * KIB;
	rig_open(rig, limits);
	rig_run(rig, 10, TICK_NS, 500);
	struct profile *answer = NULL;
	assert_int_equal(history_query(rig->history, &SELECTOR_ALL, 0, &answer), -ETIME);
	assert_null(answer);
	CLEANUP(profile_free) struct profile *small = rig_query(rig, SELECTOR_EXACT);
	assert_true(profile_size(small) <= limits.max_query_bytes / 2);
	assert_true(small->losses & PROFILE_FOLDED_STACKS);
	assert_same(small, rig->fed, BY_COMM | BY_TRUNCATION);
	assert_same_spans(small, rig->fed);
	history_set_limits(rig->history, &ROOMY);
	assert_holds_all(rig);
}

static void a_directory_has_one_history(UNUSED void **state)
{
	CLEANUP(rig_free) struct rig *rig = rig_new(6);
	rig_open(rig, ROOMY);
	struct history *second = NULL;
	assert_int_equal(history_open(rig->directory, &ROOMY, &second), -EBUSY);
	assert_int_equal(history_open(rig_file(rig, "missing"), &ROOMY, &second), -ENOENT);
}

struct race {
	struct history *history;
	atomic_uint_least64_t n_offered, n_taken, n_queries, n_faults;
	atomic_int_least64_t now_ns;
	atomic_bool over;
};

static void *keep_syncing(void *argument)
{
	for (struct race *race = argument; !race->over; usleep(200))
		race->n_faults += history_sync(race->history, race->now_ns) != 0;
	return NULL;
}

static void *keep_asking(void *argument)
{
	for (struct race *race = argument; !race->over; race->n_queries++) {
		uint64_t at_least = race->n_taken;
		CLEANUP(profile_free) struct profile *answer = NULL;
		struct selector selector = SELECTOR_ALL;
		selector.no_stacks = race->n_queries % 2;
		int err = history_query(race->history, &selector, INT64_MAX, &answer);
		uint64_t count = err < 0 ? 0 : totals_of(answer, 0).count;
		race->n_faults += err < 0 || count < at_least || count > race->n_offered ||
				  count != span_totals(answer).kept;
	}
	return NULL;
}

static void queries_see_each_sample_once_while_it_moves(UNUSED void **state)
{
	CLEANUP(rig_free) struct rig *rig = rig_new(7);
	rig_open(rig, ROOMY);
	struct race race = { .history = rig->history, .now_ns = T0 };
	pthread_t threads[3];
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		assert_ok(pthread_create(&threads[i], NULL, i ? keep_asking : keep_syncing, &race));
	for (uint64_t i = 0; i < 300; i++) {
		race.n_offered += 10;
		rig_take(rig, 20 * NS_PER_S, 10);
		race.n_taken += 10;
		race.now_ns = rig->now_ns;
		while (race.n_queries < i)
			usleep(100);
	}
	race.over = true;
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		assert_ok(pthread_join(threads[i], NULL));
	assert_int_equal(race.n_faults, 0);
	assert_holds_all(rig);
}

static void deepen(struct profile *live, size_t bytes)
{
	for (size_t i = 0; i < bytes / sizeof(struct profile_node); i++)
		checked_id(profile_add_node(live, live->nodes.n - 1, 1));
}

static void a_segment_may_have_larger_tables_in_its_first_minute(UNUSED void **state)
{
	CLEANUP(rig_free) struct rig *rig = rig_new(1);
	rig_open(rig, ROOMY);
	rig_take(rig, NS_PER_S, 10);
	int64_t early_ns = T0 + 59 * NS_PER_S, late_ns = T0 + 61 * NS_PER_S;
	deepen(rig->live, 1 * MIB);
	assert_false(history_segment_full(rig->history, rig->live, late_ns));
	deepen(rig->live, 4 * MIB);
	assert_false(history_segment_full(rig->history, rig->live, early_ns));
	assert_true(history_segment_full(rig->history, rig->live, late_ns));
	deepen(rig->live, 1 * MIB);
	assert_true(history_segment_full(rig->history, rig->live, early_ns));
}

static void large_tables_do_not_outlast_a_folded_take(UNUSED void **state)
{
	CLEANUP(rig_free) struct rig *rig = rig_new(1);
	rig_open(rig, ROOMY);
	char name[1000];
	for (size_t i = 0; i < 4 * MIB / sizeof(name); i++) {
		snprintf(name, sizeof(name), "%0999zu", i);
		checked_id(profile_add_string(rig->live, name));
	}
	rig_run(rig, 1, NS_PER_S, 10);
	assert_true(rig->live->strings.text.n < MIB);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(samples_are_exact_before_and_after_writing),
		cmocka_unit_test(any_range_is_exact_while_samples_are_kept),
		cmocka_unit_test(totals_by_step_are_exact_across_summaries),
		cmocka_unit_test(a_span_across_a_clock_step_keeps_its_counts),
		cmocka_unit_test(a_query_is_bounded_in_time_and_memory),
		cmocka_unit_test(a_segment_may_have_larger_tables_in_its_first_minute),
		cmocka_unit_test(large_tables_do_not_outlast_a_folded_take),
		cmocka_unit_test(a_directory_has_one_history),
		cmocka_unit_test(queries_see_each_sample_once_while_it_moves),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
