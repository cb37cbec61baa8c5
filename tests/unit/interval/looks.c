/* What looks weigh, and how many samples their weights become. */
#include "interval/looks.h"

#include <setjmp.h>
#include <stdarg.h>

#include "interval/look_pace.h"
#include "profile/waiting.h"

#include <cmocka.h>

#define START_NS (1000 * NS_PER_S)

struct rig {
	struct live_table live;
	struct sampler_control control;
	struct wait_samples samples;
	struct looks looks;
};

static int set_up(void **state)
{
	struct rig *rig = *state = calloc(1, sizeof(*rig));
	rig->live.profile = profile_new();
	rig->samples.live = &rig->live;
	rig->looks = (struct looks){ &rig->samples, &rig->control, .max_bytes = MIB };
	return 0;
}

static int tear_down(void **state)
{
	struct rig *rig = *state;
	looks_expire(&rig->looks, MAX_TIME_NS);
	profile_free(rig->live.profile);
	free(rig);
	return 0;
}

static void copy(struct rig *rig, int64_t time_ns, unsigned flags, uint32_t labels)
{
	looks_begin(&rig->looks, &(struct sample_cause){ .wait = { time_ns, 7, flags } },
		    (struct stack_and_labels){ .labels = labels });
}

static void see(struct rig *rig, int64_t copied_ns, int64_t time_ns)
{
	looks_see(&rig->looks, &(struct note_record){ .time_ns = time_ns,
						      .kind = NOTE_WAIT_SEEN,
						      .id = 7,
						      .start_ns = copied_ns,
						      .weight_ns = NS_PER_S });
}

static uint64_t weight_of(const struct rig *rig, const char *labels)
{
	const struct profile *profile = rig->live.profile;
	uint64_t sum = 0;
	ARRAY_FOR_EACH(sample, &profile->samples) {
		uint32_t extra = profile->labels.items[sample->labels].extra;
		sum += strcmp(profile_string(profile, extra), labels) == 0 ? sample->weight : 0;
		assert_true(profile_event_is_of_looks(profile, sample->event));
	}
	return sum;
}

static void an_hour_asleep_costs_three_samples_a_minute_and_turns_idle(void **state)
{
	struct rig *rig = *state;
	copy(rig, START_NS, WAIT_POLLS_NOTHING, 0);
	for (int64_t time_ns = START_NS; time_ns < START_NS + NS_PER_HOUR; time_ns += NS_PER_S) {
		see(rig, START_NS, time_ns);
		looks_expire(&rig->looks, time_ns);
	}
	looks_flush(&rig->looks);
	assert_int_equal(weight_of(rig, "wait=sleep"), 2 * NS_PER_MINUTE);
	assert_int_equal(weight_of(rig, "wait=idle"), 58 * NS_PER_MINUTE);
	assert_in_range(rig->live.profile->samples.n, 3 * 58, 3 * 58 + 50);
	assert_int_equal(rig->live.profile->samples.items[20].time_ns, START_NS + 20 * NS_PER_S);
}

static void each_wait_of_a_thread_keeps_its_weight_among_the_threads_labels(void **state)
{
	struct rig *rig = *state;
	struct profile *profile = rig->live.profile;
	struct profile_labels own = { .extra = profile_add_string(profile, "w=1\nwaiter=2") };
	copy(rig, START_NS, WAIT_IN_IO, profile_add_labels(profile, &own));
	see(rig, START_NS, START_NS);
	copy(rig, START_NS + NS_PER_S, WAIT_RUNNABLE, 0);
	see(rig, START_NS + NS_PER_S, START_NS + NS_PER_S);
	looks_expire(&rig->looks, START_NS + NS_PER_MINUTE);
	assert_int_equal(weight_of(rig, "w=1\nwait=disk\nwaiter=2"), NS_PER_S);
	assert_int_equal(weight_of(rig, "wait=cpu"), NS_PER_S);
	assert_null(rig->looks.open);
}

static void a_weight_whose_sample_was_lost_goes_to_no_other_stack(void **state)
{
	struct rig *rig = *state;
	copy(rig, START_NS, WAIT_IN_IO, 0);
	see(rig, START_NS + NS_PER_S, START_NS + NS_PER_S);
	looks_expire(&rig->looks, START_NS + 2 * NS_PER_S);
	assert_int_equal(rig->live.profile->samples.n, 0);
	assert_int_equal(rig->looks.n_dropped, 1);
	assert_int_equal(rig->control.waits_since_ns, START_NS + 2 * NS_PER_S);
}

static void work_with_the_period_of_the_looks_gets_its_true_share(UNUSED void **state)
{
	struct look_pace pace = look_pace_start(START_NS, 1);
	int64_t all_ns = 0, waited_ns = 0;
	for (int i = 0; i < 100000; i++) {
		int64_t now_ns = look_pace_next(&pace), weight_ns = look_pace_weigh(&pace, now_ns);
		all_ns += weight_ns;
		waited_ns += now_ns % NS_PER_S < NS_PER_S / 4 ? weight_ns : 0;
	}
	assert_int_equal(all_ns, pace.last_ns - START_NS);
	assert_in_range(waited_ns / (all_ns / 1000), 240, 260);
}

static void dear_looks_are_spaced_out_and_a_stall_is_not_weighed(UNUSED void **state)
{
	struct look_pace pace = look_pace_start(START_NS, 2);
	for (int i = 0; i < 100; i++)
		look_pace_adapt(&pace, 5 * NS_PER_MS);
	assert_int_equal(pace.period_ns, 5 * NS_PER_S);
	look_pace_adapt(&pace, 0);
	assert_int_equal(pace.period_ns, NS_PER_S);
	assert_int_equal(look_pace_weigh(&pace, START_NS + NS_PER_HOUR), 4 * NS_PER_S);
}

#define RIGGED(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIGGED(an_hour_asleep_costs_three_samples_a_minute_and_turns_idle),
		RIGGED(each_wait_of_a_thread_keeps_its_weight_among_the_threads_labels),
		RIGGED(a_weight_whose_sample_was_lost_goes_to_no_other_stack),
		cmocka_unit_test(work_with_the_period_of_the_looks_gets_its_true_share),
		cmocka_unit_test(dear_looks_are_spaced_out_and_a_stall_is_not_weighed),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
