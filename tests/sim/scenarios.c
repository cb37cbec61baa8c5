/* Histories that are written out, for what the pipeline promises beyond giving no wrong name. */
#include "machine/sim.h"
#include "pipeline/pending.h"

enum {
	PID = FIRST_PID,
	OTHER_PID,
};

static const struct sim_stack in_library = { .n_calls = 2, .places = { 0, 1 } };
static const struct sim_stack in_code = { .n_calls = 1, .is_in_code = true };
static const struct sim_stack in_kernel = {
	.n_calls = 1, .places = { 1 }, .is_in_kernel = true, .kernel_place = N_KERNEL_PLACES
};
static const struct sim_stack in_kernel_code = { .is_in_kernel = true };

static int set_up(void **state)
{
	*state = sim_new(0);
	return 0;
}

static int tear_down(void **state)
{
	sim_stop(*state);
	sim_empty(*state);
	return 0;
}

static void start_program(struct sim *sim, uint32_t pid)
{
	sim_fork(sim, 0, pid);
	sim_exec(sim, pid, 0);
	sim_map(sim, pid, 1, 1);
}

static void start_both(struct sim *sim)
{
	sim_start(sim);
	start_program(sim, PID);
}

static void stall(struct sim *sim, enum job_kind kind, int64_t duration_ns)
{
	sim->stalled_until_ns[kind] = sim->now_ns + duration_ns;
}

static bool is_seen(const struct sim *sim, size_t sample)
{
	return sim->truths.items[sample].n_seen;
}

static bool is_whole(const struct sim *sim, size_t sample)
{
	return is_seen(sim, sample) && sim->truths.items[sample].is_whole;
}

static bool is_partial(const struct sim *sim, size_t sample)
{
	return is_seen(sim, sample) && !sim->truths.items[sample].is_whole;
}

static void a_sample_waits_for_its_file_though_its_process_has_gone(void **state)
{
	struct sim *sim = *state;
	start_both(sim);
	stall(sim, JOB_READS_FILE, 8 * NS_PER_S);
	size_t sample = sim_sample(sim, PID, TICK, in_library);
	sim_exit(sim, PID);
	sim_run(sim, 7 * NS_PER_S);
	sim_renew(sim);
	assert_false(is_seen(sim, sample));
	sim_run(sim, 2 * NS_PER_S);
	assert_true(is_whole(sim, sample));
}

static void but_not_past_its_deadline_or_long_after_a_question(void **state)
{
	struct sim *sim = *state;
	start_both(sim);
	stall(sim, JOB_READS_FILE, NS_PER_HOUR);
	size_t first = sim_sample(sim, PID, TICK, in_library);
	sim_run(sim, PENDING_DEADLINE_NS + NS_PER_S);
	assert_true(is_partial(sim, first));
	size_t second = sim_sample(sim, PID, TICK, in_library);
	assert_in_range(sim_ask(sim, URGENCY_QUESTION), 3 * NS_PER_S, 4 * NS_PER_S + NS_PER_MS);
	assert_true(is_partial(sim, second));
}

static void a_wait_that_was_given_up_goes_on_under_its_whole_stack(void **state)
{
	struct sim *sim = *state;
	start_both(sim);
	stall(sim, JOB_READS_FILE, NS_PER_MINUTE);
	size_t wait = sim_sample(sim, PID, WAIT, in_kernel);
	sim_ask(sim, URGENCY_QUESTION);
	assert_true(is_partial(sim, wait));
	sim_renew(sim);
	sim_run(sim, 2 * NS_PER_MINUTE);
	sim_ask(sim, URGENCY_QUESTION);
	assert_true(is_whole(sim, wait));
	assert_int_equal(totals_kept(&sim->totals), 1);
}

static void no_wait_is_lost_or_endless_behind_a_stalled_one(void **state)
{
	struct sim *sim = *state;
	sim_set_memory(sim, MIB);
	start_both(sim);
	stall(sim, JOB_READS_FILE, NS_PER_HOUR);
	for (size_t i = 0; i < 2000; i++)
		sim_end(sim, sim_sample(sim, PID, WAIT, in_kernel));
	sim_ask(sim, URGENCY_QUESTION);
	assert_int_equal(totals_kept(&sim->totals), 2000);
	assert_int_equal(pipeline_status(sim->pipeline).intervals.n_waits, 0);
}

static void large_stacks_wait_compressed_and_past_the_limit_are_cut(void **state)
{
	struct sim *sim = *state;
	sim_set_memory(sim, 8 * MIB);
	start_both(sim);
	sim->padding_bytes = 64 * KIB;
	for (int round = 0; round < 2; round++) {
		sim->is_padding_random = round;
		sim_map(sim, PID, 1, 2 + round);
		stall(sim, JOB_READS_FILE, NS_PER_S);
		size_t first = sim->truths.n, last = first;
		for (size_t i = 0; i < 200; i++)
			last = sim_sample(sim, PID, TICK, in_library);
		sim_run(sim, 2 * NS_PER_S);
		assert_true(round ? is_partial(sim, first) : is_whole(sim, first));
		assert_true(is_whole(sim, last));
	}
}

static void a_recording_waits_for_names_that_are_written_at_exit(void **state)
{
	struct sim *sim = *state;
	sim->is_recording = sim->withholds_names = true;
	start_both(sim);
	sim_compile(sim, PID, 0);
	for (size_t i = 0; i < 60; i++) {
		sim_sample(sim, PID, TICK, in_code);
		sim_run(sim, 5 * NS_PER_S);
		sim_renew(sim);
	}
	/* Nothing of them is interned until it has its names. */
	sim_run(sim, NS_PER_S);
	assert_int_equal(pipeline_profile(sim->pipeline)->nodes.n, 1);
	sim_write_names(sim, PID);
	sim_exit(sim, PID);
	sim_run(sim, NS_PER_S);
	for (size_t i = 0; i < 60; i++)
		assert_true(is_whole(sim, i));
}

static void the_daemon_waits_for_them_only_in_a_processs_first_seconds(void **state)
{
	struct sim *sim = *state;
	sim->withholds_names = true;
	start_both(sim);
	sim_compile(sim, PID, 0);
	size_t early = sim_sample(sim, PID, TICK, in_code);
	sim_run(sim, 6 * NS_PER_S);
	assert_false(is_seen(sim, early));
	sim_run(sim, 3 * NS_PER_S);
	size_t late = sim_sample(sim, PID, TICK, in_code);
	sim_run(sim, NS_PER_S / 4);
	assert_true(is_partial(sim, early) && is_partial(sim, late));
}

static void a_perf_map_that_is_read_after_an_exec_serves_only_its_writer(void **state)
{
	struct sim *sim = *state;
	start_both(sim);
	start_program(sim, OTHER_PID);
	size_t samples[2];
	for (uint32_t pid = PID; pid <= OTHER_PID; pid++) {
		sim_compile(sim, pid, 0);
		sim->now_ns += NS_PER_S;
		samples[pid - PID] = sim_sample(sim, pid, TICK, in_code);
		sim_exec(sim, pid, 0);
	}
	sim_compile(sim, OTHER_PID, 0);
	sim_run(sim, 2 * NS_PER_S);
	assert_true(is_whole(sim, samples[0]) && is_partial(sim, samples[1]));
}

static void a_child_gets_nothing_that_its_parent_mapped_after_the_fork(void **state)
{
	struct sim *sim = *state;
	start_program(sim, PID);
	stall(sim, JOB_READS_PROCESS, NS_PER_S);
	sim_start(sim);
	sim_fork(sim, PID, OTHER_PID);
	sim_map(sim, PID, 1, 2);
	size_t first = sim_sample(sim, OTHER_PID, TICK, in_library);
	sim_run(sim, 2 * NS_PER_S);
	assert_true(is_partial(sim, first));
	/* A cut stack brings a listing of its own. */
	sim_sample(sim, OTHER_PID, TICK, in_library);
	sim_run(sim, NS_PER_S);
	size_t later = sim_sample(sim, OTHER_PID, TICK, in_library);
	sim_run(sim, NS_PER_S);
	assert_true(is_whole(sim, later));
}

static void a_listing_from_after_a_lost_exec_serves_only_the_new_program(void **state)
{
	struct sim *sim = *state;
	start_both(sim);
	sim_lose_events(sim);
	size_t before = sim_sample(sim, PID, TICK, (struct sim_stack){ 0 });
	sim_exec(sim, PID, 2);
	size_t after = sim_sample(sim, PID, TICK, (struct sim_stack){ 0 });
	sim_run(sim, NS_PER_S);
	assert_true(is_partial(sim, before) && is_whole(sim, after));
}

static void kernel_code_that_was_replaced_unheard_is_read_again(void **state)
{
	struct sim *sim = *state;
	start_both(sim);
	sim_load_kernel_code(sim, 0);
	sim_run(sim, 2 * NS_PER_S);
	sim_lose_events(sim);
	sim_load_kernel_code(sim, 0);
	size_t unsure = sim_sample(sim, PID, TICK, in_kernel_code);
	sim_run(sim, 10 * NS_PER_S);
	size_t later = sim_sample(sim, PID, TICK, in_kernel_code);
	sim_run(sim, NS_PER_S);
	assert_true(is_partial(sim, unsure) && is_whole(sim, later));
}

static void a_heap_outlasts_its_mappings_but_not_its_program(void **state)
{
	struct sim *sim = *state;
	start_both(sim);
	sim_sample(sim, PID, ALLOCATION, in_kernel);
	sim_run(sim, NS_PER_S);
	sim_set_memory(sim, 4 * KIB);
	sim_run(sim, 10 * NS_PER_S);
	sim_set_memory(sim, 100 * MIB);
	assert_int_equal(pipeline_status(sim->pipeline).processes.n_forgotten, 1);
	assert_int_equal(pipeline_status(sim->pipeline).intervals.n_allocations, 1);
	sim_exec(sim, PID, 0);
	sim_ask(sim, URGENCY_QUESTION);
	assert_int_equal(pipeline_status(sim->pipeline).intervals.n_allocations, 0);
}

static void a_heap_ends_soon_after_an_exit_that_no_event_told_of(void **state)
{
	struct sim *sim = *state;
	start_both(sim);
	sim_sample(sim, PID, ALLOCATION, in_kernel);
	sim_run(sim, 2 * NS_PER_S);
	sim_process(sim, PID)->is_alive = false;
	sim_run(sim, 8 * NS_PER_S);
	assert_int_equal(pipeline_status(sim->pipeline).intervals.n_allocations, 0);
}

static void but_not_with_its_main_thread_even_at_the_limit(void **state)
{
	struct sim *sim = *state;
	start_both(sim);
	sim_sample(sim, PID, ALLOCATION, in_kernel);
	sim_exit(sim, PID);
	sim_process(sim, PID)->is_alive = true;
	sim_run(sim, NS_PER_S);
	sim_set_memory(sim, 4 * KIB);
	sim_run(sim, 10 * NS_PER_S);
	assert_int_equal(pipeline_status(sim->pipeline).intervals.n_allocations, 1);
}

static void start_recording_of_late_names(struct sim *sim, uint64_t memory_bytes)
{
	sim->is_recording = sim->withholds_names = true;
	sim_set_memory(sim, memory_bytes);
	start_both(sim);
	sim_compile(sim, PID, 0);
}

static void a_sample_that_goes_without_its_file_still_waits_for_names(void **state)
{
	struct sim *sim = *state;
	start_recording_of_late_names(sim, 8 * MIB);
	stall(sim, JOB_READS_FILE, 9 * NS_PER_S);
	sim->padding_bytes = 64 * KIB;
	sim->is_padding_random = true;
	for (size_t i = 0; i < 200; i++)
		sim_sample(sim, PID, TICK, in_code);
	sim_run(sim, 20 * NS_PER_S);
	assert_int_equal(pipeline_status(sim->pipeline).n_pending, 200);
}

static void neither_a_busy_compiler_nor_a_flood_of_waits_crowds_it_out(void **state)
{
	struct sim *sim = *state;
	start_recording_of_late_names(sim, 8 * MIB);
	sim->withholds_names = false;
	start_program(sim, OTHER_PID);
	sim_compile(sim, OTHER_PID, 0);
	for (size_t round = 0; round < 200; round++) {
		sim_sample(sim, PID, TICK, in_code);
		for (size_t i = 0; i < 200; i++)
			sim_sample(sim, OTHER_PID, TICK, in_code);
		sim_run(sim, NS_PER_S / 5);
	}
	sim_map(sim, OTHER_PID, 1, 2);
	stall(sim, JOB_READS_FILE, NS_PER_S);
	for (size_t i = 0; i < 3000; i++)
		sim_end(sim, sim_sample(sim, OTHER_PID, WAIT, in_kernel));
	sim_run(sim, 2 * NS_PER_S);
	sim_write_names(sim, PID);
	sim_ask(sim, URGENCY_QUESTION);
	for (size_t round = 0; round < 200; round++)
		assert_true(is_whole(sim, round * 201));
}

static void a_stalled_perf_map_slows_neither_the_history_nor_questions_for_long(void **state)
{
	struct sim *sim = *state;
	start_both(sim);
	sim_compile(sim, PID, 0);
	sim_sample(sim, PID, TICK, in_code);
	sim_run(sim, NS_PER_S);
	stall(sim, JOB_READS_FILE, NS_PER_HOUR);
	for (size_t i = 0; i < 600; i++) {
		sim_sample(sim, PID, TICK, in_code);
		sim_run(sim, NS_PER_S / 20);
	}
	assert_in_range(sim->n_overdue_writes, 1, 12);
	assert_in_range(sim_ask(sim, URGENCY_QUESTION), 0, NS_PER_MS);
}

static void a_reader_that_never_answers_holds_up_only_its_own_process(void **state)
{
	struct sim *sim = *state;
	start_both(sim);
	start_program(sim, OTHER_PID);
	stall(sim, JOB_ASKS_READER, NS_PER_HOUR);
	sim_map(sim, PID, 1, JVM_LIBRARY);
	size_t own = sim_sample(sim, PID, TICK, in_library);
	size_t other = sim_sample(sim, OTHER_PID, TICK, in_library);
	sim_run(sim, NS_PER_S);
	assert_false(is_seen(sim, own));
	assert_true(is_whole(sim, other));
	sim_exit(sim, PID);
	sim_run(sim, PENDING_DEADLINE_NS);
	assert_true(is_whole(sim, own));
	/* Its job comes back long after the process would have been forgotten. */
	sim_run(sim, NS_PER_MINUTE);
}

static void one_that_fails_leaves_native_stacks_and_is_seldom_tried_again(void **state)
{
	struct sim *sim = *state;
	start_both(sim);
	sim_map(sim, PID, 1, JVM_LIBRARY);
	for (size_t i = 0; i < 600; i++) {
		size_t sample = sim_sample(sim, PID, TICK, in_library);
		sim_run(sim, NS_PER_S / 10);
		assert_true(is_whole(sim, sample));
	}
	assert_in_range(sim->n_readers_requested, 2, 12);
}

int main(void)
{
#define SCENARIO(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
	const struct CMUnitTest tests[] = {
		SCENARIO(a_sample_waits_for_its_file_though_its_process_has_gone),
		SCENARIO(but_not_past_its_deadline_or_long_after_a_question),
		SCENARIO(a_wait_that_was_given_up_goes_on_under_its_whole_stack),
		SCENARIO(no_wait_is_lost_or_endless_behind_a_stalled_one),
		SCENARIO(large_stacks_wait_compressed_and_past_the_limit_are_cut),
		SCENARIO(a_recording_waits_for_names_that_are_written_at_exit),
		SCENARIO(the_daemon_waits_for_them_only_in_a_processs_first_seconds),
		SCENARIO(a_perf_map_that_is_read_after_an_exec_serves_only_its_writer),
		SCENARIO(a_child_gets_nothing_that_its_parent_mapped_after_the_fork),
		SCENARIO(a_listing_from_after_a_lost_exec_serves_only_the_new_program),
		SCENARIO(kernel_code_that_was_replaced_unheard_is_read_again),
		SCENARIO(a_heap_outlasts_its_mappings_but_not_its_program),
		SCENARIO(a_heap_ends_soon_after_an_exit_that_no_event_told_of),
		SCENARIO(but_not_with_its_main_thread_even_at_the_limit),
		SCENARIO(a_sample_that_goes_without_its_file_still_waits_for_names),
		SCENARIO(neither_a_busy_compiler_nor_a_flood_of_waits_crowds_it_out),
		SCENARIO(a_stalled_perf_map_slows_neither_the_history_nor_questions_for_long),
		SCENARIO(a_reader_that_never_answers_holds_up_only_its_own_process),
		SCENARIO(one_that_fails_leaves_native_stacks_and_is_seldom_tried_again),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
