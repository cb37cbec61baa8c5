/* Measures in the history, beside the samples of stacks. */
#include "profile/measures.h"

#include "profile/fold/fold.h"
#include "profile/merge.h"
#include "rig.h"

enum {
	N_UNITS = 20,
	N_READINGS = 2 * 720, /* two hours */
	USER = 4321,
};

static void add_measured(struct profile *profile, enum measure_id id, struct profile_labels labels,
			 int64_t time_ns, uint64_t weight)
{
	labels.flags |= LABELS_MEASURE | (id == MEASURE_MEMORY ? LABELS_LEVEL : 0) |
			(labels.uid ? 0 : LABELS_PRIVILEGED);
	struct profile_sample sample = { .time_ns = time_ns,
					 .weight = weight,
					 .count = 1,
					 .labels = checked_id(profile_add_labels(profile, &labels)),
					 .event = checked_id(profile_add_event(
						 profile, measures[id].name, measures[id].unit, 0)),
					 .cpu = CPU_UNKNOWN };
	assert_ok(ARRAY_PUSH(&profile->samples, sample));
}

/* Each unit has @weight of every measure, and the machine 1,000 times that. USER owns the first. */
static void add_reading(struct profile *profile, int64_t time_ns, int n_units, uint64_t weight)
{
	for (enum measure_id id = 0; id < N_MEASURES; id++) {
		add_measured(profile, id, (struct profile_labels){ .flags = LABELS_MACHINE },
			     time_ns, 1000 * weight);
		for (int i = 0; i < n_units; i++) {
			char name[32];
			snprintf(name, sizeof(name), "measured%d.service", i);
			uint32_t unit = checked_id(profile_add_string(profile, name));
			add_measured(profile, id,
				     (struct profile_labels){
					     .uid = i ? 0 : USER, .cgroup = unit, .unit = unit },
				     time_ns, weight);
		}
	}
}

static uint64_t ask(struct rig *rig, struct selector selector, const char *event)
{
	selector.event = (char *)event;
	selector.until_ns = selector.until_ns ?: INT64_MAX;
	CLEANUP(profile_free) struct profile *answer = rig_query(rig, selector);
	uint64_t weight = 0;
	ARRAY_FOR_EACH(sample, &answer->samples)
		weight += sample_is_measured(answer, sample) ? sample->weight : 0;
	return weight;
}

static void assert_answers(struct rig *rig)
{
	const uint64_t sum = N_READINGS * (N_READINGS + 1) / 2;
	const struct selector machine = { 0 }, each = { .detail = DETAIL_CGROUPS };
	const struct selector one = { .units = { .items = (char *[]){ "measured1" }, .n = 1 },
				      .no_stacks = true };
	const struct selector user = { .restrict_to_uid = true, .uid = USER };
	assert_int_equal(ask(rig, machine, "io-stall"), 1000 * sum);
	assert_int_equal(ask(rig, one, "throttled"), sum);
	assert_int_equal(ask(rig, each, "cpu-used"), N_UNITS * sum - N_READINGS);
	assert_int_equal(ask(rig, user, "oom-kills"), sum);
	assert_int_equal(ask(rig, machine, "memory"), 1000 * N_READINGS);
	assert_int_equal(ask(rig, each, "memory"), (N_UNITS - 1) * N_READINGS);
	assert_int_equal(ask(rig, user, "memory"), N_READINGS);
	struct selector hourly = one;
	hourly.since_ns = T0;
	hourly.step_ns = NS_PER_HOUR;
	assert_int_equal(ask(rig, hourly, "memory"), N_READINGS / 2 + N_READINGS);
	assert_int_equal(ask(rig, (struct selector){ .no_measures = true }, NULL), 0);
	assert_int_equal(ask(rig, machine, EVENT_CPU), 0);
}

static void every_level_has_the_totals_and_the_last_level(UNUSED void **state)
{
	CLEANUP(rig_free) struct rig *rig = rig_new(1);
	rig_open(rig, ROOMY);
	for (int i = 1; i <= N_READINGS; i++) {
		/* One unit has gone by the end. */
		add_reading(rig->live, rig->now_ns, N_UNITS - (i == N_READINGS), i);
		rig_take(rig, MEASURE_INTERVAL_NS, 2);
		if (i % 12 == 0)
			assert_ok(history_sync(rig->history, rig->now_ns));
	}
	rig_settle(rig);
	assert_answers(rig);
	struct selector between = { .since_ns = T0 + 11 * NS_PER_S,
				    .until_ns = T0 + 12 * NS_PER_S };
	assert_int_equal(ask(rig, between, "memory"), 3000);

	for (int level = LEVEL_MINUTE; level <= LEVEL_HOUR; level++) {
		rig_drop_detail(rig, level);
		rig_open(rig, ROOMY);
		assert_answers(rig);
	}
}

static void retention_removes_measures_with_their_hour(UNUSED void **state)
{
	CLEANUP(rig_free) struct rig *rig = rig_new(3);
	rig_open(rig, (struct history_limits){ .max_age_ns = 2 * NS_PER_HOUR, .max_bytes = GIB });
	const struct selector machine = { 0 }, first_hour = { .until_ns = T0 + NS_PER_HOUR };
	for (int i = 0; i < 19; i++) {
		if (i == 12)
			assert_int_equal(ask(rig, first_hour, "throttled"), 6 * 1000);
		add_reading(rig->live, rig->now_ns, N_UNITS, 1);
		rig_run(rig, 1, 10 * NS_PER_MINUTE, 0);
	}
	assert_int_equal(ask(rig, first_hour, NULL), 0);
	assert_int_equal(ask(rig, machine, "throttled"), 13 * 1000);

	rig->now_ns += 20 * NS_PER_HOUR;
	rig_settle(rig);
	assert_int_equal(ask(rig, machine, NULL), 0);
	assert_int_equal(rig_status(rig).oldest_ns, 0);
	assert_sound(rig->path);
}

static struct profile *fold_with(int n_units)
{
	CLEANUP(profile_free) struct profile *all = profile_new();
	struct generator generator = generator_new(2);
	generate(&generator, all, (struct time_range){ T0, T0 + NS_PER_MINUTE }, 20000);
	if (n_units)
		add_reading(all, T0, n_units, NS_PER_S);
	CLEANUP(profile_free) struct profile *summary = NULL;
	assert_ok(profile_select(all, &SELECTOR_ALL, &summary));
	assert_ok(profile_fold(&summary, 2048));
	assert_true(summary->losses & PROFILE_FOLDED_STACKS);
	return TAKE(summary);
}

static void measures_take_no_stacks_from_a_summary(UNUSED void **state)
{
	CLEANUP(profile_free) struct profile *alone = fold_with(0), *beside = fold_with(1000);
	assert_true(beside->nodes.n >= alone->nodes.n);
	assert_true(beside->samples.n - profile_count_measured(beside) >= alone->samples.n);
	assert_int_equal(profile_count_measured(beside), 1001 * N_MEASURES);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_level_has_the_totals_and_the_last_level),
		cmocka_unit_test(retention_removes_measures_with_their_hour),
		cmocka_unit_test(measures_take_no_stacks_from_a_summary),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
