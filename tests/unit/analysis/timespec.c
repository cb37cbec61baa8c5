#include <setjmp.h>
#include <stdarg.h>

#include "analysis/timeline.h"
#include "base/clock.h"
#include "base/macro.h"
#include "base/time/timespec.h"

#include <cmocka.h>

#define NOW_S 1743172200LL /* Friday 2025-03-28 14:30:00 UTC, 15:30 in Berlin */
#define MIDNIGHT_S 1743120000LL

static void use_zone(const char *zone)
{
	setenv("TZ", zone, true);
	tzset();
}

/* The time in seconds, or the error. */
static int64_t seconds_of(const char *text)
{
	int64_t ns;
	int err = parse_time(text, NOW_S * NS_PER_S, &ns);
	return err < 0 ? err : ns / NS_PER_S;
}

static void expect_times(int64_t expected, const char *const *texts)
{
	for (; *texts; texts++)
		if (seconds_of(*texts) != expected)
			fail_msg("'%s' gave %jd, not %jd", *texts, (intmax_t)seconds_of(*texts),
				 (intmax_t)expected);
}
#define EXPECT(expected, ...) expect_times(expected, (const char *const[]){ __VA_ARGS__, NULL })

static void durations_take_the_units_of_systemd(UNUSED void **state)
{
	static const struct {
		const char *text;
		int64_t ns;
	} cases[] = {
		{ "90", 90 * NS_PER_S },	{ "1.5s", 1500 * NS_PER_MS },
		{ ".25 ms", 250 * NS_PER_US },	{ " 1h30m\r\n", 90 * NS_PER_MINUTE },
		{ "2 Hours", 2 * NS_PER_HOUR }, { "1M", 2629800 * NS_PER_S },
		{ "1w 1d", 8 * NS_PER_DAY },	{ "7µs", 7 * NS_PER_US },
	};
	int64_t ns;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(parse_duration(cases[i].text, &ns), 0);
		assert_int_equal(ns, cases[i].ns);
	}
	assert_int_equal(parse_duration("", &ns), -EINVAL);
	assert_int_equal(parse_duration("-1s", &ns), -EINVAL);
	assert_int_equal(parse_duration("5 parsecs", &ns), -EINVAL);
	assert_int_equal(parse_duration("300y", &ns), -ERANGE);
}

static void one_moment_has_many_spellings(UNUSED void **state)
{
	use_zone("Europe/Berlin");
	EXPECT(NOW_S, "now", " NOW ", "@1743172200", "15:30", "today 15:30:00");
	EXPECT(NOW_S - 300, "-5m", "-5min", "5 minutes ago", "-300", "15:25:00.5");
	EXPECT(NOW_S + 3600, "+1h", "1h left");
	EXPECT(MIDNIGHT_S + 2 * 3600 + 720, "3:12", "03:12 CET", "02:12 utc", "2025-03-28 03:12",
	       "Fri 2025-03-28 03:12:00", "25-03-28  03:12", "2025-03-28T02:12:00Z",
	       "2025-03-28T07:42+05:30", "2025-03-27 21:12 -0500", "2025-03-28 04:12 +02",
	       "2025-03-28 11:12 Asia/Tokyo", "2025-03-28 04:12 UTC+2");
	EXPECT(MIDNIGHT_S - 3600, "today", "2025-03-28", "Friday 2025-03-28");
	EXPECT(MIDNIGHT_S - 3600 - 600, "Yesterday 23:50");
	EXPECT(MIDNIGHT_S + 86400, "tomorrow UTC");
	EXPECT(0, "-100y", "1970-01-01");
	assert_string_equal(getenv("TZ"), "Europe/Berlin");
}

static void logs_and_date_are_read_as_they_print(UNUSED void **state)
{
	use_zone("Europe/Berlin");
	int64_t moment_s = MIDNIGHT_S + 2 * 3600 + 720;
	/* journalctl's short, short-precise, short-iso, short-iso-precise, verbose, short-unix,
	 * json. */
	EXPECT(moment_s, "Mar 28 03:12:00", "Mar 28 03:12:00.250000", "2025-03-28T03:12:00+0100",
	       "2025-03-28T03:12:00.250000+01:00", "Fri 2025-03-28 03:12:00.250000 CET",
	       "1743127920.250000", "1743127920250000");
	/* date, in three locales, and with -u, -R, -Ins, +%s and +%s%N. */
	EXPECT(moment_s, "Fri Mar 28 03:12:00 CET 2025", "Fri Mar 28 03:12:00 AM CET 2025",
	       "Fri 28 Mar 03:12:00 CET 2025", "Fri 28 Mar 2025 03:12:00 AM CET",
	       "Fri Mar 28 02:12:00 UTC 2025", "Fri, 28 Mar 2025 03:12:00 +0100",
	       "2025-03-28T03:12:00,250000000+01:00", "1743127920", "1743127920250000000");
	/* dmesg -T, an access log, nginx, Python, Go, git, and by hand. */
	EXPECT(moment_s, "[Fri Mar 28 03:12:00 2025]", "[28/Mar/2025:03:12:00 +0100]",
	       "2025/03/28 03:12:00", "2025-03-28 03:12:00,250", "2025-03-27 19:12:00 -0700 PDT",
	       "Fri Mar 28 04:12:00 2025 +0200", "march 28, 2025 3:12", "28 MAR 3:12",
	       "28-Mar-2025 03:12", "Mar 28 04:12 UTC +2");
	EXPECT(moment_s - 20 * 86400, "Mar  8 03:12:00", "Mar 08 03:12:00");
	EXPECT(MIDNIGHT_S - 3600, "Mar 28", "Mar 28 12:00:00 AM");
	EXPECT(MIDNIGHT_S + 11 * 3600, "Mar 28 12:00:00 PM");
	EXPECT(NOW_S, "Mar 28 03:30:00 PM");
	EXPECT(-ENOTSUP, "[ 1234.567890]", "1234.567890");
	EXPECT(-EINVAL, "Mar", "Mar 03:12", "Mar 2025", "Apr 31", "Feb 29 2025", "Mon Mar 28",
	       "Mar 28 13:00:00 PM", "Mar 28 03:12:00 host sshd[1]:", "20250328", "03:12 2025");

	int64_t ns;
	assert_int_equal(parse_time("2025-03-28 03:12:00,25", 0, &ns), 0);
	assert_int_equal(ns, moment_s * NS_PER_S + 250 * NS_PER_MS);
}

static void expect_year(const char *now, const char *text, const char *expected)
{
	int64_t ns;
	assert_int_equal(parse_time(text, seconds_of(now) * NS_PER_S, &ns), 0);
	assert_string_equal(time_text(ns, "%Y").text, expected);
}

static void a_missing_year_is_the_latest_that_fits(UNUSED void **state)
{
	use_zone("Pacific/Auckland");
	expect_year("2026-01-01 00:05", "Dec 31 23:50:00", "2025");
	expect_year("2026-01-01 00:05", "Jan 01 00:01:00", "2026");
	expect_year("2025-12-31 23:55", "Dec 31 23:50:00", "2025");
	expect_year("2025-12-31 23:55", "Jan 01 00:10:00", "2026");
	expect_year("2025-12-31 23:55", "Jan 20 00:10:00", "2025");
	expect_year("2026-03-05", "Feb 29 12:00:00", "2024");
}

static void nonsense_is_refused(UNUSED void **state)
{
	use_zone("Europe/Berlin");
	EXPECT(-EINVAL, "", "5m", "-", "@", "3", "24:00", "03:60", "3:1", "2025-02-29",
	       "2025-13-01", "Mon 2025-03-28", "03:12 CEST", "03:12 PST", "03:12 Mars/Olympus",
	       "03:12 +25:00", "03:12 ../../etc/localtime", "28/03/2025", "03:12 pm");
	EXPECT(-ERANGE, "1969-12-31", "9999-01-01", "@1743172200000", "+290y");
}

static void daylight_saving_is_never_guessed(UNUSED void **state)
{
	use_zone("Europe/Berlin");
	EXPECT(-ENXIO, "2025-03-30 02:30");
	EXPECT(-ENOTUNIQ, "2025-10-26 02:30", "2025-11-02 01:30 America/New_York");
	EXPECT(1761438600, "2025-10-26 02:30 CEST", "2025-10-26 02:30 +02:00");
	EXPECT(1761438600 + 3600, "2025-10-26 02:30 CET");
	assert_int_equal(seconds_of("2025-03-31") - seconds_of("2025-03-30"), 23 * 3600);

	/* There, the clocks went from 23:59 to 01:00. */
	use_zone("America/Sao_Paulo");
	EXPECT(1541300400, "2018-11-04", "2018-11-04 01:00");
}

static void what_is_shown_can_be_typed_back(UNUSED void **state)
{
	static const char *const zones[] = {
		"UTC",		 "Europe/Berlin",  "America/New_York",
		"Europe/Dublin", "Asia/Kathmandu", "Australia/Lord_Howe"
	};
	for (size_t i = 0; i < ARRAY_SIZE(zones); i++) {
		use_zone(zones[i]);
		for (int64_t s = NOW_S; s < NOW_S + 366 * 86400; s += 1789)
			EXPECT(s, time_text(s * NS_PER_S, TIME_FULL).text);
	}
}

static void steps_start_at_round_local_times(UNUSED void **state)
{
	use_zone("Asia/Kathmandu");
	assert_int_equal(round_down_time(NOW_S * NS_PER_S, NS_PER_HOUR) / NS_PER_S,
			 seconds_of("20:00"));
	assert_int_equal(round_down_time(NOW_S * NS_PER_S, 2 * NS_PER_DAY) / NS_PER_S,
			 seconds_of("today"));
	assert_int_equal(choose_step(5 * NS_PER_MINUTE), 10 * NS_PER_S);
	assert_int_equal(choose_step(14 * NS_PER_DAY), 12 * NS_PER_HOUR);
	assert_int_equal(choose_step(100 * NS_PER_DAY), 3 * NS_PER_DAY);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(durations_take_the_units_of_systemd),
		cmocka_unit_test(one_moment_has_many_spellings),
		cmocka_unit_test(logs_and_date_are_read_as_they_print),
		cmocka_unit_test(a_missing_year_is_the_latest_that_fits),
		cmocka_unit_test(nonsense_is_refused),
		cmocka_unit_test(daylight_saving_is_never_guessed),
		cmocka_unit_test(what_is_shown_can_be_typed_back),
		cmocka_unit_test(steps_start_at_round_local_times),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
