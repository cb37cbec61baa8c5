/* Ids among the labels live in the exact samples, and come only to those who ask. */
#include "profile/free_labels.h"
#include "rig.h"

enum {
	N_REQUESTS = 300 /* so few that a summary would have room for them */
};

static struct rig *serve_requests(void)
{
	struct rig *rig = rig_new(1);
	rig_open(rig, ROOMY);
	for (unsigned i = 0; i < N_REQUESTS; i++) {
		char lines[128];
		snprintf(lines, sizeof(lines), "route=/%u\ntrace_id=%u\n" IDS_KEY "=trace_id",
			 i % 3, i);
		struct profile_sample sample = {
			.time_ns = rig->now_ns,
			.weight = 1,
			.count = 1,
			.labels = checked_id(profile_add_labels_with(
				rig->live, (struct profile_labels){ .pid = 1 }, lines)),
			.event = checked_id(profile_add_event(rig->live, "probe", UNIT_COUNT, 1)),
		};
		assert_ok(ARRAY_PUSH(&rig->live->samples, sample));
	}
	rig_run(rig, 1, TICK_NS, 0);
	rig->now_ns += NS_PER_HOUR;
	rig_settle(rig);
	return rig;
}

static struct selector by(const char *const *key)
{
	return (struct selector){ .until_ns = INT64_MAX,
				  .detail = DETAIL_LABEL_VALUES,
				  .keys = { (char **)key, .n = 1 },
				  .no_stacks = true };
}

static const char *const route = "route", *const trace = "trace_id", *const seventh = "trace_id=7";
static const struct selector one_trace = { .until_ns = INT64_MAX,
					   .labels = { (char **)&seventh, .n = 1 },
					   .no_stacks = true };
static const struct selector as_pushed = { .until_ns = INT64_MAX, .no_measures = true };

/* Each answer is "SUMS WEIGHT LABELS-OF-THE-FIRST", and then "!" if it tells of a loss. */
static const char *ask(struct rig *rig, struct selector selector)
{
	static char text[256];
	CLEANUP(profile_free) struct profile *answer = rig_query(rig, selector);
	uint64_t weight = 0;
	ARRAY_FOR_EACH(sample, &answer->samples)
		weight += sample->weight;
	uint32_t labels = answer->samples.n ? answer->samples.items->labels : 0;
	snprintf(text, sizeof(text), "%zu %lu %s%s", answer->samples.n, weight,
		 profile_string(answer, answer->labels.items[labels].extra),
		 answer->losses & PROFILE_FOLDED_LABELS ? "!" : "");
	return text;
}

static void an_answer_has_them_by_name_or_with_threads(UNUSED void **state)
{
	CLEANUP(rig_free) struct rig *rig = serve_requests();
	assert_string_equal(ask(rig, as_pushed), "3 300 route=/0");
	assert_string_equal(ask(rig, by(&route)), "3 300 route=/0");
	assert_string_equal(ask(rig, by(&trace)), "300 300 route=/0\ntrace_id=0");
	assert_string_equal(ask(rig, one_trace), "1 1 route=/1\ntrace_id=7");
	assert_string_equal(ask(rig, SELECTOR_EXACT), "300 300 route=/0\ntrace_id=0");
}

static void a_summary_has_none_and_says_so_to_those_who_ask(UNUSED void **state)
{
	CLEANUP(rig_free) struct rig *rig = serve_requests();
	for (int level = LEVEL_MINUTE; level <= LEVEL_HOUR; level++) {
		rig_drop_detail(rig, level);
		rig_open(rig, ROOMY);
		assert_string_equal(ask(rig, as_pushed), "3 300 route=/0");
		assert_string_equal(ask(rig, by(&route)), "3 300 route=/0");
		assert_string_equal(ask(rig, by(&trace)), "3 300 route=/0\ntrace_id=[other]!");
		assert_string_equal(ask(rig, one_trace), "0 0 !");
		assert_string_equal(ask(rig, SELECTOR_EXACT), "3 300 route=/0");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_answer_has_them_by_name_or_with_threads),
		cmocka_unit_test(a_summary_has_none_and_says_so_to_those_who_ask),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
