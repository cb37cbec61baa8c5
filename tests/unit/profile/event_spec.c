#include "profile/event_spec.h"

#include <linux/perf_event.h>

#include "generate.h"

static struct event_list parsed(const char *text)
{
	struct event_list list = EVENT_LIST_CPU;
	assert_true(event_list_add(&list, text));
	return list;
}

static void counters_have_perfs_names_and_terms(UNUSED void **state)
{
	struct event_list list = parsed(" CPU, Cpu_Cycles/freq=1k/ ,r01C2/period=2M,\tfaults ");
	assert_int_equal(list.n, 4);
	assert_string_equal(list.items[1].name, "cycles");
	assert_int_equal(list.items[1].perf_type, PERF_TYPE_HARDWARE);
	assert_int_equal(list.items[1].frequency_hz, 1000);
	assert_string_equal(list.items[2].name, "r01c2");
	assert_int_equal(list.items[2].perf_type, PERF_TYPE_RAW);
	assert_int_equal(list.items[2].perf_config, 0x1c2);
	assert_int_equal(list.items[2].period, 2000000);
	assert_int_equal(list.items[3].perf_config, PERF_COUNT_SW_PAGE_FAULTS);
}

static void an_event_is_listed_once(UNUSED void **state)
{
	struct event_list list = parsed("heap-live,wall,heap/period=64K/,off-cpu");
	assert_int_equal(list.n, 3);
	assert_int_equal(event_list_find(&list, SOURCE_HEAP)->period, 64 * KIB);
	assert_null(event_list_find(&list, SOURCE_COUNTER));
}

static void a_probe_keeps_its_spelling(UNUSED void **state)
{
	struct event_list list = parsed("UPROBE:/opt/My App:ns::f<a, b>(int, long),usdt:a:B:c");
	struct probe_name probe;
	assert_int_equal(list.n, 3);
	assert_true(probe_name_split(&list.items[1], &probe));
	assert_string_equal(probe.file, "/opt/My App");
	assert_string_equal(probe.name, "ns::f<a, b>(int, long)");
	assert_true(probe_name_split(&list.items[2], &probe));
	assert_string_equal(probe.group, "B");
}

static void mistakes_are_refused(UNUSED void **state)
{
	static const char mistakes[] =
		"|,|cs,|r|rx|r12345678901234567|off-cpu/period=1/|heap/freq=9/|heap/period=2g/|cs/|"
		"cs/period=0/|cs/period=-1/|cs/period=1x|cs/freq=25001/|cs/period=99999999999999999999/|"
		"tracepoint:a|tracepoint::b|tracepoint:..:b|tracepoint:a/b:c|uprobe:a|uprobe::f|usdt:a:b";
	for (char *rest = strdupa(mistakes), *text; (text = strsep(&rest, "|"));)
		if (event_list_add(&(struct event_list)EVENT_LIST_CPU, text))
			fail_msg("'%s' was accepted", text);

	struct event_list list = EVENT_LIST_CPU;
	char text[2 * EVENT_NAME_SIZE];
	snprintf(text, sizeof(text), "uprobe:a:%0*d", EVENT_NAME_SIZE, 0);
	assert_false(event_list_add(&list, text));
	for (int i = 1; i <= MAX_EVENT_SPECS; i++) {
		snprintf(text, sizeof(text), "r%d", i);
		assert_int_equal(event_list_add(&list, text), i < MAX_EVENT_SPECS);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(counters_have_perfs_names_and_terms),
		cmocka_unit_test(an_event_is_listed_once),
		cmocka_unit_test(a_probe_keeps_its_spelling),
		cmocka_unit_test(mistakes_are_refused),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
