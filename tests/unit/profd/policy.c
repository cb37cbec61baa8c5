/* The daemon's decisions that need no kernel: its rate, what it missed, and reading its settings.
 */
#include <setjmp.h>
#include <stdarg.h>

#include "base/clock.h"
#include "profd/config_file.h"
#include "profd/monitor/sampling/cpu_lists.h"
#include "profd/worker/governor.h"
#include "profd/worker/shortfall.h"
#include "unwind/unwinder.h"

#include <cmocka.h>

/* Runs a worker that needs @cost_ns for a sample and can read at most @capacity_hz. */
static void govern(struct governor *governor, struct load_reading *load, int seconds,
		   int64_t cost_ns, uint64_t capacity_hz)
{
	for (int i = 0; i < seconds; i++) {
		uint64_t n_read = MIN(governor->hz, capacity_hz);
		load->time_ns += NS_PER_S;
		load->cpu_ns += (int64_t)n_read * cost_ns;
		load->n_read += n_read;
		load->n_dropped += governor->hz - n_read;
		governor_update(governor, load);
	}
}

static void the_rate_falls_to_fit_the_budget_and_comes_back(UNUSED void **state)
{
	struct governor governor = { 0 };
	struct load_reading load = { 0 };
	governor_configure(&governor, 999, 0.01);
	govern(&governor, &load, 60, 50 * NS_PER_US, UINT64_MAX);
	assert_in_range(governor.hz, 80, 200);
	assert_non_null(strstr(governor.reason, "cpu-budget"));
	govern(&governor, &load, 120, NS_PER_US, UINT64_MAX);
	assert_int_equal(governor.hz, 999);
	assert_string_equal(governor.reason, "");
}

static void it_falls_for_lasting_loss_but_not_for_one_burst(UNUSED void **state)
{
	struct governor governor = { 0 };
	struct load_reading load = { 0 };
	governor_configure(&governor, 999, 1);
	govern(&governor, &load, 5, NS_PER_US, UINT64_MAX);
	govern(&governor, &load, 1, NS_PER_US, 10);
	govern(&governor, &load, 4, NS_PER_US, UINT64_MAX);
	assert_int_equal(governor.hz, 999);
	govern(&governor, &load, 8, NS_PER_US, 300);
	assert_in_range(governor.hz, 100, 300);
	assert_non_null(strstr(governor.reason, "keep up"));
}

static void a_flood_of_other_events_is_thinned_and_leaves_the_rate_alone(UNUSED void **state)
{
	struct governor governor = { 0 };
	struct load_reading load = { 0 };
	governor_configure(&governor, 99, 0.1);
	for (int second = 0; second < 60; second++) {
		uint64_t n_hits = 20000 >> governor.hit_halvings;
		load.n_others_read += n_hits;
		load.cpu_ns += (int64_t)n_hits * 20 * NS_PER_US;
		govern(&governor, &load, 1, 20 * NS_PER_US, UINT64_MAX);
		assert_int_equal(governor.hz, 99);
	}
	assert_in_range(governor.hit_halvings, 2, 3);
	govern(&governor, &load, 20, 20 * NS_PER_US, UINT64_MAX);
	assert_int_equal(governor.hit_halvings, 0);
}

#define PERIOD_NS (10 * NS_PER_MS)

static void skipped_ticks_count_where_the_kernel_saw_more_work(UNUSED void **state)
{
	struct shortfall shortfall = { 0 };
	struct time_reading now = { .used_ns = 77 * NS_PER_S };
	uint64_t n_missed = shortfall_update(&shortfall, &now, PERIOD_NS);
	for (int i = 0; i < 3; i++) {
		int64_t n_due = i < 2 ? 100 : 10;
		now.used_ns += n_due * PERIOD_NS;
		now.sampled_ns += n_due * 6 / 10 * PERIOD_NS;
		now.skipped_ns += n_due * 4 / 10 * PERIOD_NS;
		n_missed += shortfall_update(&shortfall, &now, PERIOD_NS);
	}
	assert_int_equal(n_missed, 84);

	/* A tenth is within chance for one second, and not for many. */
	shortfall = (struct shortfall){ 0 };
	n_missed = shortfall_update(&shortfall, &now, PERIOD_NS);
	for (int i = 0; i < 100; i++) {
		now.used_ns += 100 * PERIOD_NS;
		now.sampled_ns += 90 * PERIOD_NS;
		now.skipped_ns += 10 * PERIOD_NS;
		n_missed += shortfall_update(&shortfall, &now, PERIOD_NS);
	}
	assert_in_range(n_missed, 900, 1000);
}

static void a_named_process_that_exits_hides_no_later_loss(UNUSED void **state)
{
	struct shortfall shortfall = { 0 };
	struct time_reading now = { .used_ns = 77 * NS_PER_S };
	shortfall_update(&shortfall, &now, PERIOD_NS);
	now = (struct time_reading){ .used_ns = NS_PER_S, .skipped_ns = PERIOD_NS };
	assert_int_equal(shortfall_update(&shortfall, &now, PERIOD_NS), 0);
	now.used_ns += 100 * PERIOD_NS;
	now.sampled_ns += 60 * PERIOD_NS;
	now.skipped_ns += 40 * PERIOD_NS;
	assert_int_equal(shortfall_update(&shortfall, &now, PERIOD_NS), 40);
}

static void neither_noise_nor_the_skipped_ticks_of_others_count(UNUSED void **state)
{
	srandom(1);
	for (int64_t skipped_ns = 0; skipped_ns <= NS_PER_S; skipped_ns += NS_PER_S) {
		struct shortfall shortfall = { 0 };
		struct time_reading now = { 0 };
		uint64_t n_missed = 0;
		for (int second = 0; second < 1000; second++) {
			now.used_ns += 30 * PERIOD_NS;
			for (int tick = 0; tick < 100; tick++)
				now.sampled_ns += random() % 100 < 30 ? PERIOD_NS : 0;
			now.skipped_ns += skipped_ns;
			n_missed += shortfall_update(&shortfall, &now, PERIOD_NS);
		}
		assert_in_range(n_missed, 0, skipped_ns ? 30000 / 200 : 0);
	}
}

static void lists_of_cpus_are_read_as_the_kernel_writes_them(UNUSED void **state)
{
	static const struct {
		const char *text;
		uint64_t mask;
	} lists[] = { { "\n", 0 }, { "(null)\n", 0 }, { "2\n", 0x4 }, { "0,2-4,7-8\n", 0x19d } };
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		bool flags[MAX_CPUS] = { 0 };
		cpu_list_parse(lists[i].text, flags);
		for (int cpu = 0; cpu < 64; cpu++)
			assert_int_equal(flags[cpu], lists[i].mask >> cpu & 1);
	}
}

static int parse(const char *text, struct settings *settings)
{
	CLEANUP(fclose) FILE *file = fmemopen((void *)text, strlen(text), "r");
	*settings = settings_defaults();
	return config_parse(file, "test.conf", settings);
}

static void settings_read_the_same_however_they_are_typed(UNUSED void **state)
{
	static const char *const texts[] = {
		"frequency = 199\nmax-age = 2d\nmax-size = 1536M\nunwinder = verify\ncgroup = /a b#c\n",
		("\xef\xbb\xbf[Profd]\r\n\r\n  FREQUENCY=199 Hz \r\n\tMax_Age = 48 Hours # why\r\nmax size = 1.5 GiB\r\n"
		 "; note\r\nUnwinder = 'Verify'\r\ncgroup = \"/a b#c\" ; why"),
		"frequency=7\rfrequency\u00a0=\u00a0199\rmax-age=2D\rmax-size=1.5g\runwinder=VERIFY\rcgroup=/a b#c\r",
	};
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		struct settings settings;
		assert_int_equal(parse(texts[i], &settings), 0);
		assert_int_equal(settings.frequency_hz, 199);
		assert_int_equal(settings.max_age_ns, 2 * NS_PER_DAY);
		assert_int_equal(settings.max_history_bytes, 1536 * MIB);
		assert_int_equal(settings.unwinder, UNWIND_VERIFY);
		assert_string_equal(settings.cgroup, "/a b#c");
	}
}

static void values_that_would_do_harm_are_refused(UNUSED void **state)
{
	static const char *const texts[] = {
		"max-age = 14",	  "max-age = 0d",    "max-size = 100",	 "max-size = 1X",
		"frequency = 0",  "frequency = 1e3", "frequency = 0x10", "frequency = 9.5",
		"frequency = -1", "frequency =",     "cgroup =",	 "cpu-budget = nan",
		"pid = 1",	  "frequency 99"
	};
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		struct settings settings;
		if (parse(texts[i], &settings) != -EINVAL)
			fail_msg("'%s' was accepted", texts[i]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_rate_falls_to_fit_the_budget_and_comes_back),
		cmocka_unit_test(it_falls_for_lasting_loss_but_not_for_one_burst),
		cmocka_unit_test(a_flood_of_other_events_is_thinned_and_leaves_the_rate_alone),
		cmocka_unit_test(skipped_ticks_count_where_the_kernel_saw_more_work),
		cmocka_unit_test(a_named_process_that_exits_hides_no_later_loss),
		cmocka_unit_test(neither_noise_nor_the_skipped_ticks_of_others_count),
		cmocka_unit_test(lists_of_cpus_are_read_as_the_kernel_writes_them),
		cmocka_unit_test(settings_read_the_same_however_they_are_typed),
		cmocka_unit_test(values_that_would_do_harm_are_refused),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
