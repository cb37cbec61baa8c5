/* Which processes have a resident size, and for how long. */
#include "pipeline/residents.h"

#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>

#include "profile/levels.h"
#include "profile/merge.h"

#include <cmocka.h>

static struct sampler_control control;
static struct live_table live;
static struct residents residents;
static struct labels *labels;
static struct containers containers;
static bool are_running;

static bool is_running(UNUSED struct host *host, UNUSED uint32_t pid)
{
	return are_running;
}

static int set_up(UNUSED void **state)
{
	static struct host host = { .is_running = is_running };
	labels = labels ?: labels_new(&control, 0, &containers);
	live_replace(&live, profile_new());
	residents = (struct residents){ .host = &host, .live = &live, .labels = labels };
	are_running = true;
	return 0;
}

static int tear_down(UNUSED void **state)
{
	are_running = false;
	for (int64_t second = 1000; second < 1020; second++)
		residents_advance(&residents, second * NS_PER_S);
	return residents.by_pid ? -1 : 0;
}

static void see(uint32_t pid, uint64_t mib, int64_t second)
{
	residents_see(&residents,
		      &(struct run_record){ .time_ns = second * NS_PER_S,
					    .task.pid = pid,
					    .resident_bytes = mib * MIB },
		      NULL);
}

static void end(uint32_t pid, uint32_t status, int64_t second)
{
	residents_end(&residents, &(struct run_record){ .time_ns = second * NS_PER_S,
							.kind = RUN_EXIT,
							.task.pid = pid,
							.status = status });
}

/* Of all events, merged as for a summary. */
static uint64_t mib_until(int64_t second)
{
	residents_advance(&residents, second * NS_PER_S);
	struct selector selector = SELECTOR_ALL;
	struct merge_part part = { .range = { 0, (second + 1) * NS_PER_S } };
	CLEANUP(merger_free) struct merger *merger = merger_new(&selector);
	assert_int_equal(merger_add(merger, live.profile, &part), 0);
	CLEANUP(profile_free) struct profile *merged = merger_finish(merger, part.range);
	uint64_t bytes = 0;
	ARRAY_FOR_EACH(sample, &merged->samples)
		bytes += sample->weight;
	return bytes / MIB;
}

static void only_the_largest_are_kept(UNUSED void **state)
{
	see(1, 7, 1);
	see(2, 9, 1);
	assert_int_equal(mib_until(5), 9);
	for (uint32_t i = 0; i < MAX_RESIDENTS; i++)
		see(10 + i, 100, 6);
	assert_int_equal(mib_until(10), 100 * MAX_RESIDENTS);
}

static void only_a_kill_keeps_the_last_size(UNUSED void **state)
{
	see(1, 10, 1);
	see(2, 20, 1);
	see(2, 200, 6);
	end(1, 0, 7);
	end(2, SIGKILL, 7);
	assert_int_equal(mib_until(10), 200);
}

static void a_lost_exit_is_noticed(UNUSED void **state)
{
	see(1, 10, 1);
	are_running = false;
	assert_int_equal(mib_until(10), 10);
	assert_int_equal(mib_until(15), 0);
}

static void it_does_not_outdate_a_heap(UNUSED void **state)
{
	struct profile_labels held = {
		.pid = 1, .flags = level_flags(level_program(LEVEL_HEAP, 0, 0), false)
	};
	live_add_sample(
		&live, profile_add_event(live.profile, EVENT_HEAP_LIVE, UNIT_HELD_BYTES, 0),
		(struct profile_sample){ .time_ns = NS_PER_S,
					 .weight = 3 * MIB,
					 .count = 1,
					 .labels = profile_add_labels(live.profile, &held) });
	see(1, 10, 2);
	assert_int_equal(mib_until(5), 13);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(only_the_largest_are_kept, set_up, tear_down),
		cmocka_unit_test_setup_teardown(only_a_kill_keeps_the_last_size, set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_lost_exit_is_noticed, set_up, tear_down),
		cmocka_unit_test_setup_teardown(it_does_not_outdate_a_heap, set_up, tear_down),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
