/* What a daemon keeps unasked, through every level of the history, and as each user sees it. */
#include "profile/free_labels.h"
#include "profile/levels.h"
#include "profile/waiting.h"
#include "rig.h"

enum {
	N_TICKS = 12,
	N_BRIEF = 1500, /* processes in each tick: more than a summary has room for */
	ALICE = 4321,
	BOB = 4322,
};

static const struct {
	const char *event;
	enum event_unit unit;
	uint64_t period, weight;
	const char *line;
} kinds[] = {
	{ EVENT_OFF_CPU, UNIT_WAIT_NS, LOOK_PERIOD_NS, 900 * NS_PER_MS, "wait=lock" },
	{ EVENT_OFF_CPU, UNIT_WAIT_NS, LOOK_PERIOD_NS, 20 * NS_PER_S, WAIT_IDLE_LINE },
	{ EVENT_MEMORY_GROWTH, UNIT_BYTES, MIB, 3 * MIB, "" },
	{ EVENT_STARTS, UNIT_COUNT, 1, 1, "" },
	{ EVENT_EXITS, UNIT_COUNT, 1, 1, "status=0" },
};

static struct profile_labels process(struct profile *live, uint32_t uid, uint32_t pid)
{
	const char *owner = uid == ALICE ? "alice" : "bob";
	char line[64];
	snprintf(line, sizeof(line), ARGUMENTS_KEY "=secret of %s's %u", owner, pid);
	return (struct profile_labels){ .pid = pid,
					.uid = uid,
					.unit = numbered(live, owner, 0),
					.program = numbered(live, owner, 1),
					.parent = numbered(live, owner, 2),
					.extra = checked_id(profile_add_string(live, line)) };
}

static void add(struct rig *rig, int event, struct profile_labels labels, const char *line,
		uint64_t weight, uint32_t stack)
{
	struct profile_sample sample = {
		.time_ns = rig->now_ns,
		.weight = weight,
		.count = 1,
		.stack = stack,
		.labels = checked_id(profile_add_labels_with(rig->live, labels, line)),
		.event = checked_id(event),
		.cpu = CPU_UNKNOWN,
	};
	assert_ok(ARRAY_PUSH(&rig->live->samples, sample));
}

/* Each user has half of everything. One of Alice's processes lasts, and one is killed. */
static void add_tick(struct rig *rig, uint32_t tick)
{
	struct profile *live = rig->live;
	for (uint32_t i = 0; i < N_BRIEF; i++) {
		struct profile_labels labels =
			process(live, i % 2 ? ALICE : BOB, 100 + tick * N_BRIEF + i);
		for (size_t k = 0; k < ARRAY_SIZE(kinds); k++)
			add(rig,
			    profile_add_event(live, kinds[k].event, kinds[k].unit, kinds[k].period),
			    labels, kinds[k].line, kinds[k].weight,
			    kinds[k].unit == UNIT_COUNT ? 0
							: generate_stack(&rig->generator, live));
	}
	for (uint32_t uid = ALICE; uid <= BOB; uid++) {
		struct profile_labels labels = process(live, uid, uid - ALICE + 1);
		labels.flags = level_flags(level_program(LEVEL_RESIDENT, 1, 1), false);
		add(rig, profile_add_event(live, EVENT_RESIDENT, UNIT_HELD_BYTES, 0), labels, "",
		    (tick + 1) * MIB, 0);
	}
	add(rig, profile_add_event(live, "probe", UNIT_COUNT, 1), process(live, ALICE, 1), "", 1,
	    0);
	if (!tick)
		add(rig, profile_add_event(live, EVENT_EXITS, UNIT_COUNT, 1),
		    process(live, ALICE, 3), "signal=KILL", 1, 0);
}

static bool has_string(const struct profile *profile, const char *part)
{
	for (uint32_t id = 0; id < profile->strings.offsets.n; id++)
		if (strstr(profile_string(profile, id), part))
			return true;
	return false;
}

static uint64_t weigh(struct rig *rig, struct selector selector, const char *event,
		      const char *label)
{
	selector.event = (char *)event;
	selector.labels = (selector_strings){ (char **)&label, .n = label && *label };
	CLEANUP(profile_free) struct profile *answer = rig_query(rig, selector);
	assert_false(selector.restrict_to_uid && has_string(answer, "bob"));
	assert_true(selector_names_arguments(&selector) || !has_string(answer, "secret"));
	uint64_t weight = 0;
	ARRAY_FOR_EACH(sample, &answer->samples)
		weight += sample->weight;
	return weight;
}

static void assert_answers(struct rig *rig, struct selector all)
{
	struct selector alice = all;
	alice.restrict_to_uid = true;
	alice.uid = ALICE;
	alice.detail = DETAIL_ARGUMENTS;
	for (size_t k = 0; k < ARRAY_SIZE(kinds); k++) {
		uint64_t weight = kinds[k].weight * N_TICKS * N_BRIEF;
		assert_int_equal(weigh(rig, all, kinds[k].event, kinds[k].line), weight);
		assert_int_equal(weigh(rig, alice, kinds[k].event, kinds[k].line), weight / 2);
	}
	assert_int_equal(weigh(rig, all, EVENT_STARTS, "parent=bob2"), N_TICKS * N_BRIEF / 2);
	assert_int_equal(weigh(rig, all, EVENT_EXITS, "signal=KILL"), 1);
	assert_int_equal(weigh(rig, all, EVENT_RESIDENT, NULL), 2 * N_TICKS * MIB);
	assert_int_equal(weigh(rig, alice, EVENT_RESIDENT, NULL), N_TICKS * MIB);
	assert_int_equal(weigh(rig, all, "probe", ARGUMENTS_KEY "=secret of alice's 1"), N_TICKS);
}

static void every_level_has_the_weights_and_each_user_their_own(UNUSED void **state)
{
	CLEANUP(rig_free) struct rig *rig = rig_new(1);
	rig->generator.n_callees = 30;
	rig_open(rig, ROOMY);
	for (uint32_t tick = 0; tick < N_TICKS; tick++) {
		add_tick(rig, tick);
		rig_run(rig, 1, TICK_NS, 100);
	}
	rig->now_ns += NS_PER_HOUR;
	rig_settle(rig);
	assert_answers(rig, SELECTOR_ALL);

	for (int level = LEVEL_MINUTE; level <= LEVEL_HOUR; level++) {
		rig_drop_detail(rig, level);
		rig_open(rig, ROOMY);
		assert_answers(rig, SELECTOR_ALL);
	}
	assert_answers(rig, (struct selector){ .until_ns = INT64_MAX, .no_stacks = true });
	CLEANUP(profile_free) struct profile *hour = rig_query(rig, SELECTOR_ALL);
	const uint32_t losses =
		PROFILE_FOLDED_STACKS | PROFILE_FOLDED_LABELS | PROFILE_POOLED_PROCESSES;
	assert_int_equal(hour->losses & losses, losses);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_level_has_the_weights_and_each_user_their_own),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
