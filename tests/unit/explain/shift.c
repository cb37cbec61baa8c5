/* Seeded loads that are noisy and periodic, with and without an incident on top. */
#include "explain/shift.h"

#include <math.h>

#include "history.h"

enum {
	STEP_S = 5,
	MAX_STEPS = 360,
	N_RUNS = 1000,
};

static const struct shift_rules rules = {
	.min_baseline = 5, .max_period = 120, .min_rise = 0.2, .min_ratio = 1.5, .min_amount = 0.8
};

struct load {
	double rates[MAX_STEPS];
	size_t n;
};

/* A base that wanders by a third, and a job that has run at least twice, each time a bit otherwise.
 */
static struct load make_load(size_t n, int longest_period_s)
{
	struct load load = { .n = n };
	double base = uniform(0, 0.6), level = base, height = uniform(0.3, 1), run_height = height;
	int period_s = (int)uniform(4, longest_period_s), phase_s = (int)uniform(0, period_s);
	int length_s = (int)ceil(period_s * uniform(0.05, 0.5));
	for (int second = 0; second < (int)n * STEP_S; second++) {
		int into_s = (second + phase_s) % period_s;
		level = uniform(0, 1) < 0.3 ? base * uniform(0.67, 1.33) : level;
		run_height = into_s ? run_height : height * uniform(0.85, 1.15);
		load.rates[second / STEP_S] += (level + (into_s < length_s) * run_height) / STEP_S;
	}
	return load;
}

static void periodic_work_is_usual(UNUSED void **state)
{
	int n_alarms = 0;
	for (int run = 0; run < N_RUNS; run++) {
		size_t n = run % 4 ? (size_t)uniform(12, 60) : MAX_STEPS;
		struct load load = make_load(n, (int)MIN(n * STEP_S * 2 / 5, 600));
		n_alarms +=
			find_shift(load.rates, n, &rules, &(struct shift){ 0 }) == SHIFT_UNUSUAL;
	}
	assert_in_range(n_alarms, 0, N_RUNS / 500);
}

static void a_core_more_is_found_amid_periodic_work(UNUSED void **state)
{
	int n_found = 0;
	for (int run = 0; run < N_RUNS; run++) {
		size_t start = (size_t)uniform(6, 60), n = start + (size_t)uniform(4, 40);
		struct load load = make_load(n, 20);
		for (size_t i = start; i < n; i++)
			load.rates[i] += 1;
		struct shift shift;
		n_found += find_shift(load.rates, n, &rules, &shift) == SHIFT_UNUSUAL &&
			   labs((long)shift.start - (long)start) <= 2;
	}
	assert_in_range(n_found, N_RUNS * 98 / 100, N_RUNS);
}

static void bursts_that_begin_after_a_long_calm_are_unusual(UNUSED void **state)
{
	double rates[MAX_STEPS] = { 0 };
	for (size_t i = 300; i < MAX_STEPS; i++)
		rates[i] = i % 12 < 3;
	struct shift shift;
	assert_int_equal(find_shift(rates, MAX_STEPS, &rules, &shift), SHIFT_UNUSUAL);
	assert_int_equal(shift.start, 300);
}

static void a_ramp_begins_at_its_foot(UNUSED void **state)
{
	const double rates[] = { 0.1, 0, 0.1, 0, 0, 0.1, 1, 2, 4, 8, 8, 8 };
	struct shift shift;
	assert_int_equal(find_shift(rates, ARRAY_SIZE(rates), &rules, &shift), SHIFT_UNUSUAL);
	assert_int_equal(shift.start, 6);
}

static void one_like_it_long_before_does_not_make_it_usual(UNUSED void **state)
{
	double rates[MAX_STEPS] = { 0 };
	for (size_t i = 0; i < 12; i++)
		rates[60 + i] = rates[340 + i] = 1;
	struct shift_rules recent = rules;
	recent.first_step = 180;
	struct shift shift;
	assert_int_equal(find_shift(rates, MAX_STEPS, &recent, &shift), SHIFT_UNUSUAL);
	assert_int_equal(shift.start, 340);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(periodic_work_is_usual),
		TEST(a_core_more_is_found_amid_periodic_work),
		TEST(bursts_that_begin_after_a_long_calm_are_unusual),
		TEST(a_ramp_begins_at_its_foot),
		TEST(one_like_it_long_before_does_not_make_it_usual),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
