/* The morning after, when only summaries of the incident's time remain. */
#include "history.h"

#include "profile/merge.h"
#include "store/history.h"
#include "store/part.h"

#define API .unit = "api.service", .program = "shop.wsgi"

enum {
	HOUR_S = 3600 - FIRST_S % 3600, /* the first full one begins */
	END_S = HOUR_S + 7200,
};

static void write_history(const char *directory)
{
	const struct history_limits limits = { .max_age_ns = NS_PER_DAY, .max_bytes = GIB };
	CLEANUP(history_close) struct history *history = NULL;
	assert_int_equal(history_open(directory, &limits, &history), 0);
	struct selector selector = SELECTOR_EXACT;
	for (int second = HOUR_S; second < END_S; second += 600) {
		selector.since_ns = time_of(second);
		selector.until_ns = time_of(second + 600);
		CLEANUP(profile_free) struct profile *part = NULL;
		assert_int_equal(profile_select(rig.profile, &selector, &part), 0);
		assert_int_equal(history_take(history, part, true), 0);
		assert_int_equal(history_sync(history, selector.until_ns), 0);
	}
}

/* Leaves no detail below @level, and explains the 15 minutes up to @until_s. */
static size_t explain_summaries(int level, int until_s)
{
	char directory[PATH_MAX], path[PATH_MAX + sizeof(HISTORY_FILE)];
	snprintf(directory, sizeof(directory), "%s/profd-explain-XXXXXX",
		 getenv("TMPDIR") ?: "/tmp");
	assert_non_null(mkdtemp(directory));
	snprintf(path, sizeof(path), "%s/" HISTORY_FILE, directory);
	ARRAY_SORT(&rig.profile->samples, compare_sample_times);
	write_history(directory);

	sqlite3 *db = NULL;
	CLEANUP(array) part_array parts = { 0 };
	assert_int_equal(database_open(path, DATABASE_WRITER, &db), 0);
	assert_int_equal(parts_load(db, SQL(SELECT_PARTS "WHERE level = ?", level), &parts), 0);
	ARRAY_FOR_EACH(part, &parts)
		assert_int_equal(delete_children(db, part->id), 0);
	sqlite3_close(db);

	rig.backend.path = path;
	size_t n = explain_stored(until_s);
	rig.backend.path = rig.path.text;
	assert_int_equal(unlink(path), 0);
	assert_int_equal(rmdir(directory), 0);
	assert_true(rig.said.survey.is_coarse);
	return n;
}

/* From @leak_s on, it gains 1 MiB a second. */
static void serve(int leak_s)
{
	was_on(HOUR_S, END_S, ALL_EVENTS);
	for (int second = HOUR_S; second < END_S; second += 5) {
		add_event(second, EVENT_CPU, UNIT_CPU_NS, 0.5,
			  (struct what){ API, .stack = "main;handle" });
		add_event(second, "memory", UNIT_HELD_BYTES,
			  (500.0 + MAX(second - leak_s, 0)) * MIB,
			  (struct what){ .unit = "api.service" });
		add_event(second, EVENT_MEMORY_GROWTH, UNIT_BYTES, 5 * MIB,
			  (struct what){ API, .stack = second < leak_s ? "main;handle"
								       : "main;remember" });
	}
}

static void a_level_with_one_reading_in_each_summary_did_not_grow_from_nothing(UNUSED void **state)
{
	serve(END_S);
	for (int level = LEVEL_MINUTE; level <= LEVEL_HOUR; level++)
		assert_int_equal(explain_summaries(level, HOUR_S + 3600), 0);
}

static void a_leak_is_still_found(UNUSED void **state)
{
	serve(HOUR_S + 6000);
	for (int level = LEVEL_MINUTE; level <= LEVEL_TEN_MINUTES; level++) {
		assert_int_equal(explain_summaries(level, HOUR_S + 6517), 1);
		expect_within(rig.said.findings[0].text, "grew from 500");
		assert_string_equal(rig.said.findings[0].culprit.function, "remember");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_level_with_one_reading_in_each_summary_did_not_grow_from_nothing),
		TEST(a_leak_is_still_found),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
