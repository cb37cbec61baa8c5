/* The settings of profd-push, its pauses, and how its cursor moves. */
#include <setjmp.h>
#include <stdarg.h>

#include "base/clock.h"
#include "profd-push/schedule.h"

#include <cmocka.h>

/* What it says of @text, which the caller frees. */
static char *read_settings(const char *text, struct push_settings *settings)
{
	char *said;
	size_t size;
	CLEANUP(fclose) FILE *file = fmemopen((char *)text, strlen(text), "r");
	FILE *log = open_memstream(&said, &size);
	push_settings_init(settings);
	int err = push_settings_read(file, "f", settings, log);
	fclose(log);
	assert_int_equal(err<0, size> 0);
	return said;
}

static void settings_read_the_same_however_they_are_typed(UNUSED void **state)
{
	static const char *const texts[] = {
		"clickhouse = http://ch:8123/?database=a\nlabel = az=eu 1\nlabel = b=c=d\npyroscope-max-age = 2h\n",
		"\xef\xbb\xbf[Profd-Push]\r\n\r\n ClickHouse='http://ch:8123/?database=a' # why\r\n"
		"; note\r\nLABEL = az = eu 1 \r\nlabel=\"b=c=d\"\r\nPyroscope_Max Age\u00a0=\u00a0120 MIN",
	};
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		struct push_settings settings;
		CLEANUP(free) char *said = read_settings(texts[i], &settings);
		assert_string_equal(said, "");
		assert_string_equal(settings.servers[ENGINE_CLICKHOUSE].url,
				    "http://ch:8123/?database=a");
		assert_string_equal(settings.labels, "az=eu 1\nb=c=d\n");
		assert_int_equal(settings.pyroscope_max_age_ns, 2 * NS_PER_HOUR);
	}
}

static void a_wrong_setting_is_refused_with_its_line_and_cause(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "\ninterval = 7s", "f:2: interval: expected whole seconds that divide an hour" },
		{ "interval = 1500ms", "divide an hour" },
		{ "interval = 2h", "divide an hour" },
		{ "backfill = 14", "f:1: backfill: expected a time" },
		{ "clickhouse = file:///etc/passwd", "expected http://" },
		{ "clickhouse = http://a:b@c/", "credentials belong in a file" },
		{ "label = host=x", "profd sets itself" },
		{ "label = a-b=x", "letters, digits" },
		{ "label = a=", "expected KEY=VALUE" },
		{ "label = a=1\r\nlabel = a=2", "f:2: label: its key is given twice" },
		{ "pyroscope-tenant = a\bb", "control character" },
		{ "host =", "it is empty" },
		{ "clickhouse", "expected 'key = value'" },
		{ "klickhouse = http://a", "unknown key" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct push_settings settings;
		CLEANUP(free) char *said = read_settings(cases[i][0], &settings);
		if (!strstr(said, cases[i][1]))
			fail_msg("'%s' gave '%s'", cases[i][0], said);
	}
}

static void pauses_double_up_to_five_minutes_and_obey_the_server(UNUSED void **state)
{
	static const int64_t longest_s[] = { 1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300 };
	for (unsigned i = 0; i < ARRAY_SIZE(longest_s); i++) {
		int64_t longest_ns = longest_s[i] * NS_PER_S;
		assert_int_equal(back_off_ns(i + 1, 0, 0), longest_ns / 2);
		assert_in_range(back_off_ns(i + 1, 0, UINT32_MAX), longest_ns - NS_PER_MS,
				longest_ns);
		assert_int_equal(back_off_ns(i + 1, NS_PER_HOUR, 0), NS_PER_HOUR);
	}
	assert_int_equal(back_off_ns(UINT_MAX, 0, 0), 150 * NS_PER_S);
}

static void the_windows_of_one_hour_have_one_length(UNUSED void **state)
{
	struct cursor cursor = { 0 };
	cursor_move(&cursor, 61 * NS_PER_MINUTE + 5, NS_PER_MINUTE);
	cursor_move(&cursor, 67 * NS_PER_MINUTE, 5 * NS_PER_MINUTE);
	assert_int_equal(cursor.sent_until_ns, 67 * NS_PER_MINUTE);
	assert_int_equal(cursor.interval_ns, NS_PER_MINUTE);
	cursor_move(&cursor, 127 * NS_PER_MINUTE, 5 * NS_PER_MINUTE);
	assert_int_equal(cursor.sent_until_ns, 125 * NS_PER_MINUTE);
	assert_int_equal(cursor.interval_ns, 5 * NS_PER_MINUTE);
}

static void requests_shrink_on_failure_and_keep_under_the_rate_limit(UNUSED void **state)
{
	static struct series_part parts[300];
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		parts[i].size = KIB;
	struct pace pace = { 0 };
	for (size_t wanted = 256; wanted; wanted /= 2) {
		assert_int_equal(pace_count(&pace, parts, 300), wanted);
		pace_note(&pace, parts, wanted, 0, -EREMOTE);
	}
	for (size_t wanted = 1; wanted <= 256; wanted *= 2) {
		assert_int_equal(pace_count(&pace, parts, 300), wanted);
		pace_note(&pace, parts, wanted, NS_PER_S, 0);
	}
	assert_int_equal(pace.next_ns, NS_PER_S + NS_PER_S / 8);

	parts[2].size = MIB;
	assert_int_equal(pace_count(&pace, parts, 300), 2);
	assert_int_equal(pace_count(&pace, parts + 2, 298), 1);
	pace_note(&pace, parts + 3, 100, 0, -EMSGSIZE);
	pace_note(&pace, parts + 3, 50, 0, 0);
	assert_int_equal(pace_count(&pace, parts + 53, 200), 50);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(settings_read_the_same_however_they_are_typed),
		cmocka_unit_test(a_wrong_setting_is_refused_with_its_line_and_cause),
		cmocka_unit_test(pauses_double_up_to_five_minutes_and_obey_the_server),
		cmocka_unit_test(the_windows_of_one_hour_have_one_length),
		cmocka_unit_test(requests_shrink_on_failure_and_keep_under_the_rate_limit),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
