#include "rig.h"

#define TOTALS_ONLY ((struct selector){ .until_ns = INT64_MAX, .no_stacks = true })

/* What @selector passes within the range that the answer says it covers. */
static void assert_true_to_its_range(struct rig *rig, struct selector selector, unsigned aspects)
{
	CLEANUP(profile_free) struct profile *answer = rig_query(rig, selector);
	struct time_range covered = { answer->start_ns, answer->end_ns };
	bool widened = covered.start_ns != selector.since_ns || covered.end_ns != selector.until_ns;
	assert_true(range_contains(covered,
				   (struct time_range){ selector.since_ns, selector.until_ns }));
	assert_int_equal(widened, !!(answer->losses & PROFILE_WIDENED));

	struct totals expected = { 0 };
	ARRAY_FOR_EACH(sample, &rig->fed->samples) {
		struct profile_labels labels = rig->fed->labels.items[sample->labels];
		if (sample->time_ns >= covered.start_ns && sample->time_ns < covered.end_ns &&
		    (!selector.pids.n || labels.pid == selector.pids.items[0]) &&
		    (!selector.restrict_to_uid || (labels.uid == selector.uid && !labels.flags)))
			totals_add(&expected, rig->fed, sample, aspects);
	}
	assert_totals(totals_of(answer, aspects), expected);
}

static void assert_keeps_totals(struct rig *rig)
{
	CLEANUP(profile_free) struct profile *all = rig_query(rig, TOTALS_ONLY);
	assert_same(all, rig->fed, BY_PID | BY_COMM);
	assert_same_spans(all, rig->fed);
	assert_int_equal(all->losses, 0);

	struct generator *random = &rig->generator;
	for (int i = 0; i < 6; i++) {
		struct selector selector = { .restrict_to_uid = draw(random, 2),
					     .uid = 1000 + draw(random, 3) };
		selector.since_ns = all->start_ns + draw(random, all->end_ns - all->start_ns);
		selector.until_ns = selector.since_ns + 1 + draw(random, 2 * NS_PER_HOUR);
		selector.step_ns = draw(random, 2) * draw(random, NS_PER_HOUR);
		assert_true_to_its_range(rig, selector, BY_COMM | BY_TRUNCATION);
		selector.no_stacks = true;
		assert_true_to_its_range(rig, selector, BY_COMM | BY_PID);
		selector.no_stacks = false;
		selector.pids = (selector_numbers){ (uint32_t[]){ 100 + draw(random, 40) }, 1, 1 };
		assert_true_to_its_range(rig, selector, BY_COMM | BY_PID);
	}
}

static void live_through_some_event(struct rig *rig)
{
	struct generator *random = &rig->generator;
	switch (draw(random, 12)) {
	case 0: /* a reboot */
		rig_open(rig, ROOMY);
		rig->now_ns += draw(random, 20 * NS_PER_MINUTE);
		break;
	case 1: /* a suspend, or a step of the clock, within one block */
		rig_take(rig, NS_PER_S, 5);
		rig->now_ns += draw(random, 3 * NS_PER_HOUR) - 3 * NS_PER_HOUR / 2;
		break;
	case 2:
		random->period_ns = NS_PER_S / (1 + draw(random, 999));
		break;
	}
	rig_run(rig, 1 + draw(random, 8), 1 + draw(random, 2 * NS_PER_MINUTE), draw(random, 40));
}

static void roll_up_keeps_every_total_whatever_happens(UNUSED void **state)
{
	uint32_t losses = 0;
	for (uint64_t seed = 0; seed < 4; seed++) {
		CLEANUP(rig_free) struct rig *rig = rig_new(seed);
		rig->generator.n_processes = seed % 2 ? 400 : 12;
		rig->generator.n_callees = 40;
		rig_open(rig, ROOMY);
		rig_take(rig, TICK_NS, 14000); /* enough for a summary to fold */
		for (int level = LEVEL_EXACT; level < N_LEVELS; level++) {
			for (int i = 0; i < 10; i++)
				live_through_some_event(rig);
			assert_keeps_totals(rig);
			rig_drop_detail(rig, level);
			assert_sound(rig->path);
			rig_open(rig, ROOMY);
			assert_keeps_totals(rig);
		}
		CLEANUP(profile_free) struct profile *answer = rig_query(rig, SELECTOR_EXACT);
		losses |= answer->losses;
	}
	assert_int_equal(losses, PROFILE_NO_ADDRESSES | PROFILE_NO_THREADS | PROFILE_FOLDED_STACKS |
					 PROFILE_POOLED_PROCESSES);
}

static void a_range_widens_to_the_finest_window_left(UNUSED void **state)
{
	CLEANUP(rig_free) struct rig *rig = rig_new(1);
	rig_open(rig, ROOMY);
	rig_run(rig, 61, NS_PER_MINUTE, 10);
	rig_settle(rig);
	struct time_range asked = { T0 + 735 * NS_PER_S, T0 + 745 * NS_PER_S };
	static const int64_t minutes[N_LEVELS][2] = { {}, { 12, 13 }, { 10, 20 }, { 0, 60 } };
	for (int level = LEVEL_MINUTE; level < N_LEVELS; level++) {
		rig_drop_detail(rig, level);
		rig_open(rig, ROOMY);
		CLEANUP(profile_free)
		struct profile *answer = rig_query(rig, during(SELECTOR_ALL, asked));
		struct time_range window = { T0 + minutes[level][0] * NS_PER_MINUTE,
					     T0 + minutes[level][1] * NS_PER_MINUTE };
		assert_int_equal(answer->start_ns, window.start_ns);
		assert_int_equal(answer->end_ns, window.end_ns);
		assert_int_equal(answer->losses, PROFILE_WIDENED);
		assert_totals(totals_of(answer, BY_PID | BY_FUNCTIONS),
			      totals_within(rig->fed, window, BY_PID | BY_FUNCTIONS));
	}
}

static void a_gap_stays_a_gap(UNUSED void **state)
{
	CLEANUP(rig_free) struct rig *rig = rig_new(2);
	rig_open(rig, ROOMY);
	rig_run(rig, 13, NS_PER_MINUTE, 100);
	struct time_range gap = { rig->now_ns, rig->now_ns + 4 * NS_PER_MINUTE };
	rig_open(rig, ROOMY);
	rig->now_ns = gap.end_ns;
	rig_run(rig, 50, NS_PER_MINUTE, 100);
	rig_settle(rig);
	rig_drop_detail(rig, LEVEL_HOUR);
	rig_open(rig, ROOMY);

	struct selector selector = TOTALS_ONLY;
	selector.step_ns = NS_PER_MINUTE;
	CLEANUP(profile_free) struct profile *answer = rig_query(rig, selector);
	assert_int_equal(answer->losses, PROFILE_SPREAD_TIMES);
	assert_same(answer, rig->fed, BY_PID);
	assert_int_equal(totals_within(answer, gap, 0).count, 0);
	ARRAY_FOR_EACH(span, &answer->spans)
		assert_false(range_overlaps(span_range(span), gap));
}

static void a_light_process_has_its_stacks_while_samples_are_kept(UNUSED void **state)
{
	CLEANUP(rig_free) struct rig *rig = rig_new(3);
	rig->generator.n_processes = 400;
	rig->generator.n_callees = 40;
	rig_open(rig, ROOMY);
	rig_run(rig, 2, NS_PER_MINUTE, 14000);
	rig_settle(rig);
	/* Makes the range seem too long to read in full. */
	rig_close(rig);
	sqlite3 *db = NULL;
	assert_ok(database_open(rig->path, DATABASE_WRITER, &db));
	assert_ok(sql_run(db, SQL("UPDATE parts SET records = 2000000 WHERE level = 0")));
	sqlite3_close(db);
	rig_open(rig, ROOMY);

	CLEANUP(profile_free) struct profile *all = rig_query(rig, SELECTOR_ALL);
	assert_int_equal(all->losses, PROFILE_FOLDED_STACKS | PROFILE_POOLED_PROCESSES);
	struct selector selector = { T0, rig->now_ns, .pids = { (uint32_t[]){ 350 }, 1, 1 } };
	assert_true_to_its_range(rig, selector, BY_PID | BY_FUNCTIONS);

	/* Where that would take too long, it still has its total. */
	assert_ok(database_open(rig->path, DATABASE_READER, &db));
	assert_ok(sql_run(db, SQL("UPDATE parts SET records = 100000000 WHERE level = 0")));
	sqlite3_close(db);
	assert_true_to_its_range(rig, selector, BY_PID);
	CLEANUP(profile_free) struct profile *own = rig_query(rig, selector);
	assert_true(own->losses & PROFILE_FOLDED_STACKS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(roll_up_keeps_every_total_whatever_happens),
		cmocka_unit_test(a_range_widens_to_the_finest_window_left),
		cmocka_unit_test(a_gap_stays_a_gap),
		cmocka_unit_test(a_light_process_has_its_stacks_while_samples_are_kept),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
