/* A recording in; an answer or an error out. */
#include "query/question.h"

#include "../analysis/scene.h"
#include "query/memory_file.h"
#include "store/recording.h"

#define STRINGS(...)                                    \
	((selector_strings){ (char *[]){ __VA_ARGS__ }, \
			     .n = ARRAY_SIZE(((char *[]){ __VA_ARGS__ })) })

static struct rig {
	FILE *file;
	struct memory_path path;
	struct backend backend;
	struct question all;
	struct answer answer;
	struct error error;
} rig;

static int set_up(UNUSED void **state)
{
	rig = (struct rig){ .file = memory_file_new() };
	rig.path = memory_file_path(rig.file);
	rig.backend.path = rig.path.text;
	rig.all = (struct question){ .backend = &rig.backend, .until_ns = INT64_MAX };

	CLEANUP(profile_free) struct profile *profile = make_scene();
	/* Only a file with a build ID is looked up. */
	profile->files.items[1].build_id = profile_add_string(profile, "abcd");
	ARRAY_FOR_EACH(frame, &profile->frames)
		frame->address = frame->file ? 0x1000 : 0;
	return recording_write(profile, rig.path.text);
}

static int tear_down(UNUSED void **state)
{
	answer_release_cleanup(&rig.answer);
	backend_release(&rig.backend);
	fclose(rig.file);
	return 0;
}

static int ask_rig(struct question question)
{
	answer_release_cleanup(&rig.answer);
	rig.answer = (struct answer){ 0 };
	return ask(&question, &rig.answer, &rig.error);
}

static struct question between(int64_t from_s, int64_t to_s)
{
	struct question question = rig.all;
	question.since_ns = from_s * NS_PER_S;
	question.until_ns = to_s * NS_PER_S;
	return question;
}

static void an_answer_has_its_range_and_its_totals(UNUSED void **state)
{
	assert_int_equal(ask_rig(rig.all), 0);
	assert_int_equal(rig.answer.summary.count, 1400);
	assert_int_equal(rig.answer.summary.covered_ns, 20 * NS_PER_S);
	assert_float_equal(rig.answer.truncated_share, 40.0 / 1400, 1e-6);
	assert_string_equal(rig.answer.event, EVENT_CPU);
	assert_int_equal(rig.answer.emptiness, NOT_EMPTY);

	assert_int_equal(question_close_range(&rig.all, &rig.error), 0);
	assert_int_equal(rig.all.since_ns, 1000 * NS_PER_S);
	assert_int_equal(rig.all.until_ns, 1030 * NS_PER_S);
}

static void patterns_choose_samples_even_for_totals(UNUSED void **state)
{
	rig.all.stacks = STACKS_UNUSED;
	rig.all.patterns.focus = STRINGS("^pars", "nothing");
	assert_int_equal(ask_rig(rig.all), 0);
	assert_int_equal(rig.answer.summary.count, 650);
	rig.all.patterns.ignore = STRINGS("serve");
	assert_int_equal(ask_rig(rig.all), 0);
	assert_int_equal(rig.answer.summary.count, 40);
}

static void a_failure_spoils_no_later_question(UNUSED void **state)
{
	struct question wrong = rig.all;
	wrong.keys = &(struct key_list){ .items = { "route" }, .n = 1 };
	assert_int_equal(ask_rig(wrong), -EINVAL);
	assert_true(rig.error.is_usage);
	assert_non_null(strstr(rig.error.message, "no sample has the label 'route'"));

	wrong = rig.all;
	wrong.patterns.focus = STRINGS("(");
	assert_int_equal(ask_rig(wrong), -EINVAL);
	assert_non_null(strstr(rig.error.message, "not a regular expression"));

	assert_int_equal(ask_rig(between(1020, 1030)), 0);
	assert_int_equal(rig.answer.summary.count, 1000);
}

static void a_missing_source_is_an_error_in_clean_text(UNUSED void **state)
{
	rig.backend.path = "/proc/self/no\033[such\xff";
	assert_int_equal(ask_rig(rig.all), -ENOENT);
	assert_false(rig.error.is_usage);
	assert_non_null(strstr(rig.error.message, "cannot read /proc/self/no [such\uFFFD: "));

	rig.backend = (struct backend){ .socket_path = "/proc/self/none" };
	assert_int_equal(ask_rig(rig.all), -ENOENT);
	assert_non_null(strstr(rig.error.message, "the daemon is not running"));
}

static void expect_empty(struct question question, enum emptiness emptiness, const char *words)
{
	assert_int_equal(ask_rig(question), 0);
	assert_int_equal(rig.answer.emptiness, emptiness);
	CLEANUP(notes_release) struct notes notes = { 0 };
	explain_emptiness(&rig.answer, &notes);
	assert_int_equal(notes.lines.n, 1);
	assert_non_null(strstr(*notes.lines.items, words));
}

static void an_empty_answer_says_why(UNUSED void **state)
{
	expect_empty(between(1012, 1018), EMPTY_OFF, "does not cover that time");
	rig.all.filter.comms = STRINGS("cron");
	expect_empty(rig.all, EMPTY_NO_MATCH, "among the 1,400 samples");
}

static void only_sampled_ranges_compare(UNUSED void **state)
{
	CLEANUP(answer_release) struct answer before = { 0 };
	struct question first = between(1000, 1010);
	assert_int_equal(ask(&first, &before, &rig.error), 0);
	assert_int_equal(ask_rig(between(1020, 1030)), 0);
	assert_int_equal(check_comparable(&before, &rig.answer, &rig.error), 0);
	assert_int_equal(ask_rig(between(1012, 1018)), 0);
	assert_int_equal(check_comparable(&before, &rig.answer, &rig.error), -ENODATA);
}

static int fail_jobs(struct debug_job *jobs, size_t n, UNUSED const struct debug_options *options,
		     struct notes *notes)
{
	for (struct debug_job *job = jobs; job < jobs + n; job++) {
		job->state = JOB_FAILED;
		notes_add(notes, "%s: %zu", job->request.path, job->request.addresses.n);
	}
	return 0;
}

static void a_bad_debug_file_is_a_note_on_a_whole_answer(UNUSED void **state)
{
	rig.all.debug.run = fail_jobs;
	assert_int_equal(ask_rig(rig.all), 0);
	assert_int_equal(rig.answer.summary.count, 1400);
	assert_int_equal(rig.answer.notes.lines.n, 1);
	assert_string_equal(*rig.answer.notes.lines.items, "/bin/app: 1");

	rig.all.no_inline = true;
	assert_int_equal(ask_rig(rig.all), 0);
	assert_int_equal(rig.answer.notes.lines.n, 0);
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(an_answer_has_its_range_and_its_totals),
		TEST(patterns_choose_samples_even_for_totals),
		TEST(a_failure_spoils_no_later_question),
		TEST(a_missing_source_is_an_error_in_clean_text),
		TEST(an_empty_answer_says_why),
		TEST(only_sampled_ranges_compare),
		TEST(a_bad_debug_file_is_a_note_on_a_whole_answer),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
