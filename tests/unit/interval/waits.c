/* How a wait's time is split between sleeping and waiting for a CPU, and what a lost end costs. */
#include "interval/waits.h"

#include <setjmp.h>
#include <stdarg.h>

#include "base/clock.h"

#include <cmocka.h>

#define START_NS (5 * NS_PER_S)
#define ASLEEP_NS (20 * NS_PER_MS)
#define RUNNABLE_NS (3 * NS_PER_MS)

static void expect_both_parts(int64_t late_ns)
{
	CLEANUP(profile_free) struct profile *profile = profile_new();
	struct waits waits = {
		.samples = &(
			struct wait_samples){ .live = &(struct live_table){ .profile = profile } },
		.control = &(struct sampler_control){ 0 },
		.max_bytes = MIB,
	};
	waits_begin(&waits, &(struct sample_cause){ .stride = 1, .wait = { START_NS, 7, false } },
		    START_NS, (struct stack_and_labels){ 0 }, 0);
	waits_end(&waits,
		  &(struct note_record){ .time_ns = START_NS + ASLEEP_NS + RUNNABLE_NS + late_ns,
					 .kind = NOTE_WAIT_END,
					 .id = 7,
					 .start_ns = START_NS,
					 .woken_ns = START_NS + ASLEEP_NS,
					 .late_ns = late_ns,
					 .woken_flags = WAIT_THROTTLED });

	assert_int_equal(waits_count(&waits), 0);
	assert_int_equal(profile->samples.n, 2);
	assert_int_equal(profile->samples.items[0].weight, ASLEEP_NS);
	assert_int_equal(profile->samples.items[1].weight, RUNNABLE_NS);
	uint32_t extra = profile->labels.items[profile->samples.items[1].labels].extra;
	assert_string_equal(profile_string(profile, extra), "wait=throttled");
}

static void a_wait_is_cut_where_the_thread_was_woken(UNUSED void **state)
{
	expect_both_parts(0);
}

static void an_end_that_is_heard_late_leaves_out_the_running_since(UNUSED void **state)
{
	expect_both_parts(40 * NS_PER_MS);
}

static void begin(struct waits *waits, uint32_t thread, int64_t time_ns)
{
	int labels = profile_add_labels(waits->samples->live->profile,
					&(struct profile_labels){ .tid = thread });
	waits_begin(waits,
		    &(struct sample_cause){ .stride = 1, .wait = { START_NS, thread, false } },
		    time_ns, (struct stack_and_labels){ .labels = labels }, 0);
}

static void a_lost_end_costs_only_its_own_wait(UNUSED void **state)
{
	enum {
		GOES_ON,
		ENDS,
		ENDED_UNHEARD,
		N_THREADS
	};
	CLEANUP(profile_free) struct profile *profile = profile_new();
	struct waits waits = {
		.samples = &(
			struct wait_samples){ .live = &(struct live_table){ .profile = profile } },
		.control = &(struct sampler_control){ 0 },
		.max_bytes = MIB,
	};
	for (uint32_t thread = 0; thread < N_THREADS; thread++)
		begin(&waits, thread, START_NS);
	waits_doubt(&waits, START_NS + 2 * NS_PER_S, START_NS + 5 * NS_PER_S);
	waits_flush(&waits, START_NS + 5 * NS_PER_S);
	begin(&waits, GOES_ON, START_NS + 6 * NS_PER_S);
	waits_end(&waits, &(struct note_record){ .time_ns = START_NS + 7 * NS_PER_S,
						 .kind = NOTE_WAIT_END,
						 .id = ENDS,
						 .start_ns = START_NS });
	waits_flush(&waits, START_NS + 60 * NS_PER_S);
	assert_int_equal(waits_count(&waits), 1);

	int64_t totals_ns[N_THREADS] = { 0 };
	ARRAY_FOR_EACH(sample, &profile->samples)
		totals_ns[profile->labels.items[sample->labels].tid] += (int64_t)sample->weight;
	assert_int_equal(totals_ns[GOES_ON], 60 * NS_PER_S);
	assert_int_equal(totals_ns[ENDS], 7 * NS_PER_S);
	assert_int_equal(totals_ns[ENDED_UNHEARD], 2 * NS_PER_S);
	waits_end(&waits, &(struct note_record){
				  .kind = NOTE_WAIT_VOID, .id = GOES_ON, .start_ns = START_NS });
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_wait_is_cut_where_the_thread_was_woken),
		cmocka_unit_test(an_end_that_is_heard_late_leaves_out_the_running_since),
		cmocka_unit_test(a_lost_end_costs_only_its_own_wait),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
