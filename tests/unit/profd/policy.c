/* The daemon's decisions that need no kernel: its rate, its spans of time, and reading its
 * settings. */
#include <setjmp.h>
#include <stdarg.h>

#include "base/clock.h"
#include "profd/config_file.h"
#include "profd/worker/archive.h"
#include "profd/worker/governor.h"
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

static void a_suspend_is_a_gap_between_spans(UNUSED void **state)
{
	struct settings settings = settings_defaults();
	snprintf(settings.state_directory, PATH_MAX, "/tmp/profd-spans.XXXXXX");
	assert_non_null(mkdtemp(settings.state_directory));
	struct archive archive = { 0 };
	assert_int_equal(archive_open(&archive, &settings, 2, -1), 0);
	int64_t start_ns = clock_ns(CLOCK_REALTIME) / NS_PER_S * NS_PER_S - 2 * NS_PER_HOUR;
	for (int64_t second = 0; second <= 6; second++)
		archive_advance(
			&archive,
			&(struct moment){ start_ns + second * NS_PER_S + (second > 3) * NS_PER_HOUR,
					  (1 + second) * NS_PER_S, .idle = 10 * second });
	assert_int_equal(archive_finish(&archive), 0);

	CLEANUP(profile_free) struct profile *answer = NULL;
	assert_int_equal(history_query(archive.history, &SELECTOR_EXACT, INT64_MAX, &answer), 0);
	assert_int_equal(answer->spans.n, 2);
	for (int64_t i = 0; i < 2; i++) {
		const struct profile_span *span = &answer->spans.items[i];
		assert_int_equal(span->start_ns, start_ns + i * (NS_PER_HOUR + 3 * NS_PER_S));
		assert_int_equal(span->end_ns - span->start_ns, 3 * NS_PER_S);
		assert_int_equal(span->idle, 30);
	}
	history_close(archive.history);
	profile_free(archive.live.profile);
	char command[PATH_MAX + 16];
	snprintf(command, sizeof(command), "rm -r %s", settings.state_directory);
	assert_int_equal(system(command), 0);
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
		cmocka_unit_test(a_suspend_is_a_gap_between_spans),
		cmocka_unit_test(settings_read_the_same_however_they_are_typed),
		cmocka_unit_test(values_that_would_do_harm_are_refused),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
