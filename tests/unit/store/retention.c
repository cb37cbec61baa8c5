#include "rig.h"

static uint64_t bytes_in_use(struct rig *rig)
{
	struct stat store, log = { 0 };
	assert_ok(stat(rig->path, &store));
	stat(rig_file(rig, HISTORY_FILE "-wal"), &log);
	assert_int_equal(rig_status(rig).bytes, store.st_size + log.st_size);
	return store.st_size + log.st_size;
}

static void assert_holds_all_since(struct rig *rig, int64_t since_ns)
{
	struct selector selector = SELECTOR_ALL;
	selector.no_stacks = true;
	CLEANUP(profile_free) struct profile *answer = rig_query(rig, selector);
	assert_int_equal(rig_status(rig).oldest_ns, since_ns);
	assert_totals(totals_of(answer, BY_PID),
		      totals_within(rig->fed, (struct time_range){ since_ns, INT64_MAX }, BY_PID));
}

static void old_hours_go_and_their_space_returns(UNUSED void **state)
{
	CLEANUP(rig_free) struct rig *rig = rig_new(1);
	struct history_limits limits = { .max_age_ns = 2 * NS_PER_HOUR, .max_bytes = GIB };
	rig_open(rig, limits);
	rig_run(rig, 30, 5 * NS_PER_MINUTE, 2000);
	assert_holds_all_since(rig, T0);
	rig_run(rig, 6, 5 * NS_PER_MINUTE, 2000);
	assert_holds_all_since(rig, T0 + NS_PER_HOUR);

	uint64_t before = bytes_in_use(rig);
	rig_open(rig, limits);
	rig->now_ns += 20 * NS_PER_HOUR;
	rig_settle(rig);
	assert_int_equal(rig_status(rig).oldest_ns, 0);
	assert_true(before > MIB);
	assert_true(bytes_in_use(rig) < 64 * KIB);
	assert_sound(rig->path);
}

static void a_short_age_is_kept_to(UNUSED void **state)
{
	CLEANUP(rig_free) struct rig *rig = rig_new(2);
	rig_open(rig, (struct history_limits){ .max_age_ns = 30 * NS_PER_S, .max_bytes = GIB });
	for (int i = 0; i < 100; i++) {
		rig_run(rig, 1, TICK_NS, 5);
		assert_in_range(rig_status(rig).oldest_ns, rig->now_ns - 2 * NS_PER_MINUTE,
				MAX(T0, rig->now_ns - 30 * NS_PER_S));
	}
}

static void detail_goes_before_totals_do(UNUSED void **state)
{
	CLEANUP(rig_free) struct rig *rig = rig_new(3);
	struct history_limits limits = ROOMY;
	limits.max_bytes = 4 * MIB;
	rig_open(rig, limits);
	for (int i = 0; i < 100; i++) {
		rig_run(rig, 1, 2 * NS_PER_MINUTE, 2500);
		assert_true(bytes_in_use(rig) <= limits.max_bytes);
	}
	assert_holds_all_since(rig, T0);
	struct time_range first = { T0, T0 + NS_PER_S };
	struct time_range last = { rig->now_ns - 20 * NS_PER_MINUTE, rig->now_ns };
	CLEANUP(profile_free) struct profile *old = rig_query(rig, during(SELECTOR_EXACT, first));
	CLEANUP(profile_free) struct profile *new = rig_query(rig, during(SELECTOR_EXACT, last));
	assert_true(old->losses & PROFILE_WIDENED);
	assert_totals(totals_of(new, BY_EVERYTHING), totals_within(rig->fed, last, BY_EVERYTHING));

	limits.max_bytes = 256 * KIB;
	history_set_limits(rig->history, &limits);
	rig_settle(rig);
	assert_true(bytes_in_use(rig) <= limits.max_bytes);
	assert_true(rig_status(rig).oldest_ns > T0);
	assert_holds_all_since(rig, rig_status(rig).oldest_ns);
	assert_sound(rig->path);
}

static void a_leap_of_the_clock_is_believed_only_after_an_hour(UNUSED void **state)
{
	CLEANUP(rig_free) struct rig *rig = rig_new(4);
	rig_open(rig, ROOMY);
	rig_run(rig, 20, NS_PER_MINUTE, 10);
	rig->now_ns += 400 * NS_PER_DAY;
	rig_run(rig, 20, NS_PER_MINUTE, 10);
	rig->now_ns -= 400 * NS_PER_DAY;
	rig_run(rig, 70, NS_PER_MINUTE, 10);
	assert_holds_all(rig);

	rig->now_ns += 20 * NS_PER_DAY;
	int64_t after_leap_ns = rig->now_ns;
	rig_run(rig, 59, NS_PER_MINUTE, 10);
	assert_holds_all(rig);
	rig_run(rig, 2, NS_PER_MINUTE, 10);
	assert_holds_all_since(rig, after_leap_ns);
}

static void a_start_with_the_clock_far_ahead_expires_nothing(UNUSED void **state)
{
	CLEANUP(rig_free) struct rig *rig = rig_new(6);
	rig_open(rig, ROOMY);
	rig_run(rig, 70, NS_PER_MINUTE, 10);
	int64_t true_ns = rig->now_ns;
	/* Nor does a second start, or a second leap, make the first one true. */
	static const int64_t leaps_ns[] = { 400 * NS_PER_DAY, 3 * NS_PER_HOUR, 900 * NS_PER_DAY };
	for (size_t i = 0; i < ARRAY_SIZE(leaps_ns); i++) {
		rig->now_ns += leaps_ns[i];
		rig_open(rig, ROOMY);
		rig_settle(rig);
		rig_run(rig, 10, NS_PER_MINUTE, 10);
		assert_holds_all(rig);
	}

	rig->now_ns = true_ns + 20 * NS_PER_DAY;
	true_ns = rig->now_ns;
	for (int i = 0; i < 2; i++) {
		assert_holds_all(rig);
		rig_open(rig, ROOMY);
		rig_run(rig, 31, NS_PER_MINUTE, 10);
	}
	assert_holds_all_since(rig, true_ns);
}

static void a_recording_keeps_everything(UNUSED void **state)
{
	CLEANUP(rig_free) struct rig *rig = rig_new(5);
	rig_open(rig, (struct history_limits){ 1, 1, .keep_everything = true });
	rig_run(rig, 100, NS_PER_MINUTE, 10);
	assert_holds_all(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(old_hours_go_and_their_space_returns),
		cmocka_unit_test(a_short_age_is_kept_to),
		cmocka_unit_test(detail_goes_before_totals_do),
		cmocka_unit_test(a_leap_of_the_clock_is_believed_only_after_an_hour),
		cmocka_unit_test(a_start_with_the_clock_far_ahead_expires_nothing),
		cmocka_unit_test(a_recording_keeps_everything),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
