/* Whatever the samples hold, backlog, summaries and answers stay within their sizes, and true. */
#include "profile/fold/labels.h"
#include "profile/import.h"
#include "profile/shrink.h"
#include "rig.h"
#include "store/backlog.h"

enum excess {
	DEEP_STACKS = 1 << 0,
	LABEL_PER_REQUEST = 1 << 1,
	LONG_NAMES = 1 << 2,
	CGROUP_PER_JOB = 1 << 3,
};

/* Text that does not compress. Valid until the next call. */
static const char *noise(struct generator *random, const char *prefix, size_t length)
{
	static char text[4096];
	char *end = stpcpy(text, prefix);
	for (size_t i = 0; i < length; i++)
		*end++ = (char)('0' + draw(random, 64));
	*end = '\0';
	return text;
}

static uint32_t call(struct profile *profile, uint32_t stack, uint32_t name)
{
	int frame = profile_add_frame(profile, &(struct profile_frame){ .name = name });
	return checked_id(profile_add_node(profile, stack, checked_id(frame)));
}

static void add_excess(struct generator *random, struct profile *profile,
		       struct profile_sample *sample, unsigned excess)
{
	uint32_t leaf = numbered(profile, "leaf", draw_skewed(random, 50)), ways[4];
	for (size_t i = 0; i < ARRAY_SIZE(ways); i++)
		ways[i] = numbered(profile, "way", i);
	for (int depth = 0; excess & DEEP_STACKS && depth < 1000; depth++)
		sample->stack = call(profile, sample->stack, ways[draw(random, 4)]);
	if (excess & LONG_NAMES)
		sample->stack = call(profile, sample->stack,
				     profile_add_string(profile, noise(random, "", 2000)));
	sample->stack = call(profile, sample->stack, leaf);

	struct profile_labels labels = profile->labels.items[sample->labels];
	const char *route = draw(random, 4) ? "route=/cart\nuser=" : "route=/pay\nuser=";
	if (excess & LABEL_PER_REQUEST)
		labels.extra = profile_add_string(profile, noise(random, route, 200));
	if (excess & CGROUP_PER_JOB)
		labels.container = profile_add_string(profile, noise(random, "", 400));
	sample->labels = checked_id(profile_add_labels(profile, &labels));
}

/* The copy of what was fed has only the leaves, so that it stays small. */
static void take_excess(struct rig *rig, int64_t duration_ns, size_t n, unsigned excess)
{
	struct profile *live = rig->live;
	generate(&rig->generator, live,
		 (struct time_range){ rig->now_ns, rig->now_ns + duration_ns }, n);
	rig->now_ns += duration_ns;
	ARRAY_FOR_EACH(sample, &live->samples)
		add_excess(&rig->generator, live, sample, excess);

	struct importer importer = { .target = rig->fed };
	assert_ok(importer_follow(&importer, live));
	for (size_t id = 1; id < live->nodes.n; id++)
		importer.nodes.items[id] = 1;
	ARRAY_FOR_EACH(sample, &live->samples) {
		importer.nodes.items[sample->stack] = 0;
		assert_ok(import_sample(&importer, *sample));
	}
	assert_ok(import_span(&importer, *live->spans.items));
	importer_release(&importer);
	assert_ok(history_take(rig->history, live, true));
	rig_renew_live(rig);
}

static uint64_t count_with(const struct profile *profile, const char *key, const char *value)
{
	uint64_t count = 0;
	char scratch[LABEL_VALUE_SIZE];
	ARRAY_FOR_EACH(sample, &profile->samples)
		count += strcmp(profile_label(profile, sample, key, scratch), value)
				 ? 0
				 : sample->count;
	return count;
}

static void a_slow_writer_costs_detail_and_no_sample(UNUSED void **state)
{
	static const unsigned excesses[] = { DEEP_STACKS, LONG_NAMES | LABEL_PER_REQUEST };
	for (size_t i = 0; i < ARRAY_SIZE(excesses); i++) {
		CLEANUP(rig_free) struct rig *rig = rig_new(i);
		rig_open(rig, ROOMY);
		for (int j = 0; j < 6; j++)
			take_excess(rig, NS_PER_S, 1000, excesses[i]);
		assert_int_equal(rig_status(rig).dropped_samples, 0);
		assert_ok(history_sync(rig->history, rig->now_ns));
		CLEANUP(profile_free) struct profile *answer = rig_query(rig, SELECTOR_EXACT);
		assert_same(answer, rig->fed, BY_PID | BY_COMM | BY_TIME | BY_LEAF);
		assert_same_spans(answer, rig->fed);
		assert_true(answer->losses & PROFILE_FOLDED_STACKS);
	}
}

static void an_answer_is_folded_to_fit_and_keeps_own_time(UNUSED void **state)
{
	static const unsigned excesses[] = { DEEP_STACKS, LABEL_PER_REQUEST, LONG_NAMES,
					     CGROUP_PER_JOB, ~0U };
	for (size_t i = 0; i < ARRAY_SIZE(excesses); i++) {
		CLEANUP(rig_free) struct rig *rig = rig_new(i);
		struct history_limits limits = { .keep_everything = true, .max_query_bytes = MIB };
		rig_open(rig, limits);
		for (int j = 0; j < 8; j++) {
			take_excess(rig, TICK_NS, 250, excesses[i]);
			assert_ok(history_sync(rig->history, rig->now_ns));
		}
		static const int64_t steps_ns[] = { 0, STEP_EXACT, 2 * TICK_NS };
		for (size_t j = 0; j < ARRAY_SIZE(steps_ns); j++) {
			struct selector selector = { T0, rig->now_ns, .step_ns = steps_ns[j] };
			CLEANUP(profile_free) struct profile *answer = rig_query(rig, selector);
			assert_true(profile_size(answer) <= limits.max_query_bytes / 2);
			assert_true(answer->losses);
			unsigned names =
				excesses[i] & CGROUP_PER_JOB ? BY_COMM | BUT_CGROUP : BY_COMM;
			assert_same(answer, rig->fed, names | BY_LEAF);
			assert_same_spans(answer, rig->fed);
			assert_int_equal(count_with(answer, "route", "/pay"),
					 count_with(rig->fed, "route", "/pay"));
			struct time_range step = { T0, T0 + 2 * TICK_NS };
			if (steps_ns[j] > STEP_EXACT)
				assert_totals(totals_within(answer, step, names),
					      totals_within(rig->fed, step, names));
		}
	}
}

static void a_summary_is_bounded_in_bytes(UNUSED void **state)
{
	static const unsigned excesses[] = { LABEL_PER_REQUEST, LONG_NAMES, CGROUP_PER_JOB };
	for (size_t i = 0; i < ARRAY_SIZE(excesses); i++) {
		CLEANUP(rig_free) struct rig *rig = rig_new(i);
		rig_open(rig, ROOMY);
		for (int j = 0; j < 6; j++) {
			take_excess(rig, 10 * NS_PER_MINUTE, excesses[i] & LONG_NAMES ? 500 : 2000,
				    excesses[i]);
			rig_settle(rig);
		}
		/* While the samples remain, a question about rare values is answered from them. */
		struct selector totals = { .until_ns = INT64_MAX,
					   .detail = DETAIL_LABEL_VALUES,
					   .no_stacks = true };
		CLEANUP(profile_free) struct profile *exact = rig_query(rig, totals);
		assert_int_equal(count_with(exact, "user", OTHER_NAME), 0);

		rig_drop_detail(rig, LEVEL_HOUR);
		sqlite3 *db = NULL;
		int64_t bytes;
		assert_ok(database_open(rig->path, DATABASE_READER, &db));
		assert_ok(sql_get(db, SQL("SELECT sum(length(data)) FROM summaries"), &bytes));
		sqlite3_close(db);
		assert_in_range(bytes, 1, MAX_SUMMARY_BYTES);

		rig_open(rig, ROOMY);
		for (int no_stacks = 0; no_stacks < 2; no_stacks++) {
			totals.no_stacks = no_stacks;
			CLEANUP(profile_free) struct profile *answer = rig_query(rig, totals);
			assert_same(answer, rig->fed,
				    excesses[i] & CGROUP_PER_JOB ? BY_COMM | BUT_CGROUP
								 : BY_COMM | no_stacks * BY_PID);
			assert_int_equal(count_with(answer, "route", "/pay"),
					 count_with(rig->fed, "route", "/pay"));
			assert_int_equal(!!(answer->losses & PROFILE_FOLDED_LABELS),
					 excesses[i] == LABEL_PER_REQUEST);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_slow_writer_costs_detail_and_no_sample),
		cmocka_unit_test(an_answer_is_folded_to_fit_and_keeps_own_time),
		cmocka_unit_test(a_summary_is_bounded_in_bytes),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
