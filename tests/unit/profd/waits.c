/* How a wait's time is split between sleeping and waiting for a CPU. */
#include "profd/worker/waits.h"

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
		.outlet = &(struct outlet){ .live = &(struct live){ .profile = profile } },
		.control = &(struct sampler_control){ 0 }
	};
	waits_begin(&waits, &(struct sample_cause){ .stride = 1, .wait = { START_NS, 7, false } },
		    START_NS, (struct origin){ 0 }, 0);
	waits_end(&waits,
		  &(struct note_record){ .time_ns = START_NS + ASLEEP_NS + RUNNABLE_NS + late_ns,
					 .kind = NOTE_WAIT_END,
					 .id = 7,
					 .start_ns = START_NS,
					 .woken_ns = START_NS + ASLEEP_NS,
					 .late_ns = late_ns });

	assert_int_equal(waits_count(&waits), 0);
	assert_int_equal(profile->samples.n, 2);
	assert_int_equal(profile->samples.items[0].weight, ASLEEP_NS);
	assert_int_equal(profile->samples.items[1].weight, RUNNABLE_NS);
}

static void a_wait_is_cut_where_the_thread_was_woken(UNUSED void **state)
{
	expect_both_parts(0);
}

static void an_end_that_is_heard_late_leaves_out_the_running_since(UNUSED void **state)
{
	expect_both_parts(40 * NS_PER_MS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_wait_is_cut_where_the_thread_was_woken),
		cmocka_unit_test(an_end_that_is_heard_late_leaves_out_the_running_since),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
