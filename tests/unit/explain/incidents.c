/* Each kind of trouble gives one finding, which names its cause. */
#include "history.h"

#include "../../support/engine_files.h"
#include "explain/page.h"
#include "explain/words/sentences.h"

#define API .unit = "api.service", .program = "shop.wsgi"
#define DB .unit = "db.service", .program = "postgres"
#define BATCH .unit = "batch.service", .program = "crunch"

static const char *first_text(void)
{
	return rig.said.findings[0].text;
}

static void serve(int to_s)
{
	was_on(0, to_s, ALL_EVENTS);
	STEADY(0, to_s, SIGNAL_CPU, 0.4, API, .stack = "main;handle;render");
	STEADY(0, to_s, SIGNAL_CPU, 0.3, DB, .stack = "main;scan");
}

static void a_rise_names_its_function_its_onset_and_the_new_code(UNUSED void **state)
{
	serve(600);
	STEADY(402, 600, SIGNAL_CPU, 1.5, API, .stack = "main;handle;validate;_regexec;_step",
	       .build_id = "bb");
	add_event(392, EVENT_STARTS, UNIT_COUNT, 1, (struct what){ API });
	expect_one(600, FINDING_CPU, "api.service", "validate", 402);
	expect_within(
		first_text(),
		"api.service (shop.wsgi) went from 0.4 to 1.9 cores; 100% of the rise is validate, in _regexec.");
	expect_within(first_text(), "Its code changed at about 22:19:52.");
	assert_in_range(rig.said.findings[0].symptom->onset_ns, time_of(401), time_of(403));
	expect_within(rig.said.findings[0].command, "profctl peek validate -i ");
}

static void thirty_seconds_are_baseline_enough(UNUSED void **state)
{
	serve(50);
	STEADY(30, 50, SIGNAL_CPU, 0.6, API, .stack = "main;handle;validate");
	for (int until_s = 42; until_s <= 50; until_s++)
		expect_one(until_s, FINDING_CPU, "api.service", "validate", 30);
	expect_within(rig.said.findings[0].command, "profctl diff -i ");
	assert_int_equal(explain_up_to(20), 0);
	expect_within(verdict_without_findings(&rig.said), "too little history");
}

static void a_function_with_many_callers_is_still_one(UNUSED void **state)
{
	serve(200);
	STEADY(100, 150, SIGNAL_CPU, 0.3, API, .stack = "main;a;escape");
	STEADY(100, 150, SIGNAL_CPU, 0.3, API, .stack = "main;b;c;escape;escape");
	STEADY(100, 150, SIGNAL_CPU, 0.3, API, .stack = "main;d;escape;_memcpy");
	expect_one(200, FINDING_CPU, "api.service", "escape", 100);
	expect_within(first_text(), "That ended at 22:15:50.");
}

static void a_noisy_neighbour_is_named_even_when_only_its_victim_is_asked_about(UNUSED void **state)
{
	serve(200);
	STEADY(120, 200, SIGNAL_CPU, 3, BATCH, .stack = "main;compress");
	STEADY(120, 200, SIGNAL_CPU_STALL, 0.9, BATCH);
	STEADY(120, 200, SIGNAL_CPU_STALL, 0.6, API);
	STEADY(120, 200, SIGNAL_CPU_STALL, 0.5, DB);
	STEADY(122, 200, SIGNAL_SOCKET, 4, API, .stack = "main;handle;query;_recv");
	expect_one(200, FINDING_CONTENTION, "batch.service", "compress", 120);
	expect_within(first_text(),
		      "Meanwhile db.service went from 0% to 50% of its time waiting for a CPU.");

	rig.filter.units = (selector_strings){ (char *[]){ "db" }, .n = 1 };
	expect_one(200, FINDING_CONTENTION, "batch.service", "compress", 120);
	rig.filter.units.items[0] = "cron";
	assert_int_equal(explain_up_to(200), 0);
	expect_within(verdict_without_findings(&rig.said), "matches the selectors");
}

#define POD_SLICE "/kubepods.slice/kubepods-pod7d3c1e52_09ab.slice"
#define SCOPE "cri-containerd-" WEB_ID ".scope"
#define IN_POD .unit = SCOPE, .cgroup = POD_SLICE "/" SCOPE, .container = WEB_ID

static void a_container_goes_by_its_name(UNUSED void **state)
{
	serve(200);
	STEADY(120, 200, SIGNAL_CPU, 1.5, IN_POD, .stack = "main;compress");
	rig.filter.containers = (selector_strings){ (char *[]){ "api" }, .n = 1 };
	expect_one(200, FINDING_CPU, SCOPE, "compress", 120);
	expect_within(first_text(), " container shop/web-7d9/api went from");
	expect_within(rig.said.findings[0].command, " --container 4f1c9a07be5d ");
}

static void a_pods_quota_goes_by_the_pods_name(UNUSED void **state)
{
	serve(200);
	STEADY(0, 200, SIGNAL_CPU, 0.5, IN_POD, .stack = "main;compress");
	STEADY(120, 200, SIGNAL_THROTTLED, 0.5, .unit = "", .cgroup = POD_SLICE);
	assert_int_equal(explain_up_to(200), 1);
	expect_within(first_text(), " pod shop/web-7d9 began to be throttled");

	rig.filter.labels = (selector_strings){ (char *[]){ "pod=web-7d9" }, .n = 1 };
	assert_int_equal(explain_up_to(200), 1);
}

static void throttling_is_no_contention(UNUSED void **state)
{
	serve(200);
	STEADY(120, 200, SIGNAL_THROTTLED, 0.5, API);
	STEADY(120, 200, SIGNAL_CPU_STALL, 0.6, API);
	expect_one(200, FINDING_THROTTLED, "api.service", "render", 120);
	expect_within(rig.said.findings[0].command, "-u api.service -e throttled");
}

static void throttling_is_wrong_even_if_it_was_always_so(UNUSED void **state)
{
	serve(40);
	STEADY(0, 40, SIGNAL_THROTTLED, 0.5, API);
	expect_one(40, FINDING_THROTTLED, "api.service", "render", 0);
	expect_within(first_text(), "has all along been throttled");
}

static void a_lock_in_the_database_explains_its_waiting_clients(UNUSED void **state)
{
	serve(200);
	STEADY(0, 200, SIGNAL_SLEEP, 20, DB, .stack = "main;nap;_nanosleep");
	STEADY(150, 200, SIGNAL_LOCK, 3, DB, .stack = "main;update;lock_row;_futex");
	STEADY(150, 200, SIGNAL_SOCKET, 12, API, .stack = "main;handle;query;_recv");
	add_event(148, EVENT_STARTS, UNIT_COUNT, 1, (struct what){ DB, .parent = "postgres" });
	expect_one(200, FINDING_WAITING, "db.service", "lock_row", 150);
	assert_int_equal(rig.said.findings[0].started_ns, 0);
	expect_within(first_text(), "went from 0.0 to 3.0 threads waiting for a lock");
	expect_within(first_text(), "Meanwhile api.service");
}

static void a_server_explains_its_client_though_that_waits_more(UNUSED void **state)
{
	serve(200);
	STEADY(0, 200, SIGNAL_IDLE, 1, API, .stack = "main;_accept");
	STEADY(150, 200, SIGNAL_SOCKET, 3.6, API, .stack = "main;handle;fetch;_recv");
	STEADY(150, 200, SIGNAL_SOCKET, 3.8, BATCH, .stack = "main;request;_recv");
	expect_one(200, FINDING_WAITING, "api.service", "fetch", 150);
}

static void a_stall_is_told_of_the_inner_unit_only(UNUSED void **state)
{
	serve(200);
	STEADY(150, 200, SIGNAL_IO_STALL, 0.7, .unit = "user@7.service",
	       .cgroup = "/user@7.service");
	STEADY(150, 200, SIGNAL_IO_STALL, 0.6, BATCH, .cgroup = "/user@7.service/batch.service");
	expect_one(200, FINDING_WAITING, "batch.service", "", 150);
}

static void idle_threads_are_no_finding(UNUSED void **state)
{
	serve(200);
	for (int second = 100; second < 200; second++)
		add_event(second, EVENT_OFF_CPU, UNIT_WAIT_NS, 50,
			  (struct what){ API, .wait = "idle" });
	assert_int_equal(explain_up_to(200), 0);
	assert_string_equal(verdict_without_findings(&rig.said), "Nothing is unusual.");
}

static void leak(int from_s, int to_s, int end_s, const char *stack)
{
	for (int second = 0; second < end_s; second++) {
		bool is_leaking = second >= from_s && second < to_s;
		add_event(second, "memory", UNIT_HELD_BYTES,
			  (100 + is_leaking * 4 * (second - from_s)) * MIB,
			  (struct what){ .unit = "api.service" });
		add_event(second, EVENT_MEMORY_GROWTH, UNIT_BYTES,
			  is_leaking * (stack ? 4 * MIB : 1024),
			  (struct what){ API, .stack = stack });
	}
}

static void a_leak_names_its_function(UNUSED void **state)
{
	serve(200);
	leak(100, 200, 200, "main;handle;remember;_memset");
	expect_one(200, FINDING_MEMORY, "api.service", "remember", 100);
	expect_within(first_text(), "grew from 100");
}

/* From 400 s on, each collection moves 20 MiB to new pages. */
static void a_heap_that_grows_in_stairs_is_one_leak(UNUSED void **state)
{
	for (int period = 15; period <= 60; period += 15) {
		tear_down(NULL);
		set_up(NULL);
		serve(800);
		for (int second = 0; second < 800; second++) {
			int n_stairs = second < 400 ? 0 : 1 + (second - 400) / period;
			add_event(second, "memory", UNIT_HELD_BYTES,
				  (100 + second / 100.0 + 20 * n_stairs) * MIB,
				  (struct what){ .unit = "api.service" });
			add_event(second, EVENT_MEMORY_GROWTH, UNIT_BYTES,
				  n_stairs && (second - 400) % period == 0 ? 20 * MIB : 1024,
				  (struct what){ API, .stack = "main;collect" });
		}
		for (int until = 700; until < 700 + period; until += 5) {
			expect_one(until, FINDING_MEMORY, "api.service", "collect", 400);
			expect_within(first_text(), "grew from 104");
		}
	}
}

static void the_page_cache_is_no_leak(UNUSED void **state)
{
	serve(200);
	leak(100, 200, 200, NULL);
	assert_int_equal(explain_up_to(200), 0);
}

static void a_kill_comes_first_and_names_what_grew(UNUSED void **state)
{
	serve(300);
	leak(100, 200, 300, "main;handle;remember;_memset");
	add_event(200, "oom-kills", UNIT_COUNT, 1, (struct what){ .unit = "api.service" });
	expect_one(300, FINDING_OOM, "api.service", "remember", 200);
	assert_string_equal(rig.said.findings[0].program, "shop.wsgi");
	STEADY(50, 300, SIGNAL_CPU, 3, BATCH, .stack = "main;compress");
	assert_int_equal(explain_up_to(300), 2);
	assert_int_equal(rig.said.findings[0].kind, FINDING_OOM);
}

static void a_kill_that_only_the_slice_counted_is_the_killed_units(UNUSED void **state)
{
	serve(300);
	leak(100, 200, 300, "main;handle;remember");
	add_event(199, EVENT_EXITS, UNIT_COUNT, 1, (struct what){ API, .signal_name = "KILL" });
	add_event(199, EVENT_EXITS, UNIT_COUNT, 1, (struct what){ DB, .signal_name = "TERM" });
	add_event(200, "oom-kills", UNIT_COUNT, 1, (struct what){ .unit = "" });
	expect_one(300, FINDING_OOM, "api.service", "remember", 200);
}

static void a_storm_of_processes_names_their_parent(UNUSED void **state)
{
	serve(200);
	STEADY(100, 200, SIGNAL_STARTS, 400, .unit = "cron.service", .program = "grep",
	       .parent = "rotate.sh");
	STEADY(100, 200, SIGNAL_CPU, 1, .unit = "cron.service", .program = "grep", .stack = "main");
	STEADY(100, 200, SIGNAL_SLEEP, 2, API, .stack = "main;pace");
	expect_one(200, FINDING_SPAWNING, "cron.service", "", 100);
	assert_string_equal(rig.said.findings[0].program, "rotate.sh");
	expect_within(first_text(), "most often grep");
}

static void an_event_that_comes_on_or_a_gap_is_no_change(UNUSED void **state)
{
	was_on(0, 100, "cpu\n");
	was_on(300, 400, ALL_EVENTS);
	STEADY(0, 100, SIGNAL_CPU, 1, API);
	STEADY(300, 400, SIGNAL_CPU, 1, API);
	STEADY(300, 400, SIGNAL_STARTS, 100, API);
	assert_int_equal(explain_up_to(400), 0);
}

static void a_job_on_a_schedule_is_usual_and_one_off_it_is_not(UNUSED void **state)
{
	const int periods_s[] = { 3600, 86400 };
	for (size_t i = 0; i < ARRAY_SIZE(periods_s); i++) {
		int period_s = periods_s[i], start_s = 0;
		rig.profile->samples.n = rig.profile->spans.n = 0;
		for (int run = 0; run < 3; run++) {
			start_s = run * period_s + 1500;
			was_on(start_s - 1500, start_s + 900, ALL_EVENTS);
			STEADY(start_s, start_s + 120, SIGNAL_CPU, 2, BATCH,
			       .stack = "main;compress");
		}
		assert_int_equal(explain_up_to(start_s + 200), 0);
		expect_within(rig.said.notes.lines.items[0], "batch.service rose to 2.0 cores");
		STEADY(start_s + 700, start_s + 890, SIGNAL_CPU, 1, API, .stack = "main;spin");
		expect_one(start_s + 890, FINDING_CPU, "api.service", "spin", start_s + 700);
	}
}

static void names_stay_text_in_the_command_and_the_page(UNUSED void **state)
{
	serve(100);
	STEADY(60, 100, SIGNAL_CPU, 1, .unit = "<b>'; reboot.service", .program = "\"><script>",
	       .stack = "main;<script>");
	assert_int_equal(explain_up_to(100), 1);
	expect_within(rig.said.findings[0].command, " -u '<b>'\\''; reboot.service' ");

	CLEANUP(free) char *page = NULL;
	size_t size;
	FILE *out = open_memstream(&page, &size);
	assert_int_equal(write_explanation_page(&rig.said, "<script>", out), 0);
	fclose(out);
	expect_within(page, "class=\"unusual\"");
	expect_within(page, "<img ");
	assert_null(strstr(page, "<script"));
	assert_null(strstr(page, "<b>"));
}

static void a_function_that_takes_over_at_an_equal_total_is_named(UNUSED void **state)
{
	serve(300);
	STEADY(0, 200, SIGNAL_CPU, 1, BATCH, .stack = "main;work;send");
	STEADY(200, 300, SIGNAL_CPU, 0.2, BATCH, .stack = "main;work;send");
	STEADY(200, 300, SIGNAL_CPU, 0.4, BATCH, .stack = "main;work;validate;_regexec");
	STEADY(200, 300, SIGNAL_CPU, 0.4, BATCH, .stack = "main;retry;validate");
	STEADY(202, 300, SIGNAL_SOCKET, 4, API, .stack = "main;handle;query;_recv");
	expect_one(300, FINDING_CPU, "batch.service", "validate", 200);
	expect_within(
		first_text(),
		"stayed at about 1.0 cores, but one function went from 0.0 to 0.8; 100% of the rise is validate");
	expect_within(first_text(), "Meanwhile api.service");
}

static void functions_that_take_turns_or_get_their_names_are_no_takeover(UNUSED void **state)
{
	was_on(0, 900, ALL_EVENTS);
	for (int second = 0; second < 900; second += 30)
		STEADY(second, second + 30, SIGNAL_CPU, 1, BATCH,
		       .stack = second % 90 ? "main;parse" : "main;link");
	STEADY(0, 700, SIGNAL_CPU, 1, API, .stack = "_eval");
	STEADY(700, 900, SIGNAL_CPU, 1, API, .stack = "_eval;view");
	assert_int_equal(explain_up_to(900), 0);
}

static void a_takeover_on_a_schedule_is_usual(UNUSED void **state)
{
	for (int start_s = 1200; start_s <= 4800; start_s += 3600) {
		was_on(start_s - 1200, start_s + 600, ALL_EVENTS);
		STEADY(start_s - 1200, start_s, SIGNAL_CPU, 1, BATCH, .stack = "main;serve");
		STEADY(start_s, start_s + 120, SIGNAL_CPU, 1, BATCH, .stack = "main;compact");
		STEADY(start_s + 120, start_s + 600, SIGNAL_CPU, 1, BATCH, .stack = "main;serve");
		assert_int_equal(explain_up_to(start_s + 200), start_s == 1200);
	}
}

static void a_slices_quota_is_one_finding_with_its_units_function(UNUSED void **state)
{
	serve(200);
	STEADY(120, 200, SIGNAL_THROTTLED, 0.5, .unit = "");
	STEADY(120, 200, SIGNAL_CPU_STALL, 0.6, API, .cgroup = "/system.slice/api.service");
	expect_one(200, FINDING_THROTTLED, "/system.slice", "render", 120);
	STEADY(120, 200, SIGNAL_CPU_STALL, 0.6, BATCH, .cgroup = "/other.slice/batch.service");
	assert_int_equal(explain_up_to(200), 2);
}

static void the_sum_of_the_lighter_cgroups_is_no_unit(UNUSED void **state)
{
	serve(200);
	STEADY(120, 200, SIGNAL_IO_STALL, 3, .unit = "[other]");
	assert_int_equal(explain_up_to(200), 0);
}

static void a_kill_just_before_sampling_ended_counts(UNUSED void **state)
{
	serve(201);
	add_event(200, "oom-kills", UNIT_COUNT, 1, (struct what){ .unit = "api.service" });
	expect_one(300, FINDING_OOM, "api.service", "", 200);
	expect_within(first_text(), "killed 1 process");
}

/* Each of 8 threads is in a lock at a look by chance, so that once in a while many are. */
static void looks_that_bunch_up_by_chance_are_no_finding(UNUSED void **state)
{
	was_on(0, 1800, ALL_EVENTS);
	for (int i = 0; i < 200; i++) {
		char unit[32];
		snprintf(unit, sizeof(unit), "app%d.service", i);
		for (int second = 0; second < 1800; second++) {
			int n_waiting = 0;
			for (int thread = 0; thread < 8; thread++)
				n_waiting += uniform(0, 1) < 0.03;
			if (n_waiting)
				add_event(second, EVENT_OFF_CPU, UNIT_WAIT_NS, n_waiting,
					  (struct what){ unit, .wait = "lock" });
		}
	}
	assert_int_equal(explain_up_to(1800), 0);
	STEADY(1770, 1800, SIGNAL_LOCK, 1.5, .unit = "app7.service");
	expect_one(1800, FINDING_WAITING, "app7.service", "", 1770);
}

static void the_page_cache_is_no_leak_where_nothing_grew_at_all(UNUSED void **state)
{
	serve(200);
	for (int second = 0; second < 200; second++)
		add_event(second, "memory", UNIT_HELD_BYTES, (100 + 4 * MAX(second - 100, 0)) * MIB,
			  (struct what){ .unit = "api.service" });
	assert_int_equal(explain_up_to(200), 0);
}

static void a_function_cannot_pass_for_an_option(UNUSED void **state)
{
	serve(100);
	STEADY(60, 100, SIGNAL_CPU, 1, API, .stack = "main;--socket=/tmp/x;_memcpy");
	assert_int_equal(explain_up_to(100), 1);
	expect_within(rig.said.findings[0].command, "profctl peek -i ");
	expect_within(rig.said.findings[0].command, " -- --socket=/tmp/x");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_rise_names_its_function_its_onset_and_the_new_code),
		TEST(thirty_seconds_are_baseline_enough),
		TEST(a_function_with_many_callers_is_still_one),
		TEST(a_noisy_neighbour_is_named_even_when_only_its_victim_is_asked_about),
		TEST(throttling_is_no_contention),
		TEST(throttling_is_wrong_even_if_it_was_always_so),
		TEST(a_lock_in_the_database_explains_its_waiting_clients),
		TEST(a_server_explains_its_client_though_that_waits_more),
		TEST(a_stall_is_told_of_the_inner_unit_only),
		TEST(a_container_goes_by_its_name),
		TEST(a_pods_quota_goes_by_the_pods_name),
		TEST(idle_threads_are_no_finding),
		TEST(a_leak_names_its_function),
		TEST(a_heap_that_grows_in_stairs_is_one_leak),
		TEST(the_page_cache_is_no_leak),
		TEST(a_kill_comes_first_and_names_what_grew),
		TEST(a_kill_that_only_the_slice_counted_is_the_killed_units),
		TEST(a_storm_of_processes_names_their_parent),
		TEST(an_event_that_comes_on_or_a_gap_is_no_change),
		TEST(a_job_on_a_schedule_is_usual_and_one_off_it_is_not),
		TEST(names_stay_text_in_the_command_and_the_page),
		TEST(a_function_that_takes_over_at_an_equal_total_is_named),
		TEST(functions_that_take_turns_or_get_their_names_are_no_takeover),
		TEST(a_takeover_on_a_schedule_is_usual),
		TEST(a_slices_quota_is_one_finding_with_its_units_function),
		TEST(the_sum_of_the_lighter_cgroups_is_no_unit),
		TEST(a_kill_just_before_sampling_ended_counts),
		TEST(looks_that_bunch_up_by_chance_are_no_finding),
		TEST(the_page_cache_is_no_leak_where_nothing_grew_at_all),
		TEST(a_function_cannot_pass_for_an_option),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
