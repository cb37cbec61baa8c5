/*
 * Random histories. The machine itself checks that every sample is accounted for, and that none
 * gets a name from another moment or process. SIM_SEED=N runs one history and prints it, and
 * SIM_SEEDS=N runs more of them.
 */
#include <sys/mman.h>
#include <sys/wait.h>

#include "machine/sim.h"

enum {
	N_STEPS = 400,
	USUAL_N_SEEDS = 60,
	SEEDS_PER_CHILD = 20,
};

enum trouble {
	SLOW_JOBS = 1 << 0,
	MISSING_FILES = 1 << 1,
	OLD_PROCESSES = 1 << 2,
	LOST_EVENTS = 1 << 3,
	LITTLE_MEMORY = 1 << 4,
};

struct tally {
	uint64_t n_samples, n_whole;
};

static bool chance(struct sim *sim, unsigned one_in)
{
	return !sim_random(sim, one_in);
}

static int any_library(struct sim *sim)
{
	return (int)sim_random(sim, N_LIBRARIES);
}

static void take_sample(struct sim *sim, uint32_t pid)
{
	const struct sim_process *process = sim_process(sim, pid);
	enum sim_event event = chance(sim, 8) ? WAIT : chance(sim, 8) ? ALLOCATION : TICK;
	struct sim_stack stack = { .code_place = sim_random(sim, N_CODE_PLACES),
				   .kernel_place = sim_random(sim, N_KERNEL_PLACES + 1) };
	for (size_t n = sim_random(sim, MAX_DEPTH); n--;) {
		size_t place = sim_random(sim, N_PLACES);
		if (process->places[place].library != NO_LIBRARY)
			stack.places[stack.n_calls++] = place;
	}
	stack.is_in_code = process->codes[stack.code_place] && !chance(sim, 3);
	/* The kernel's frame stands in for the allocator's, which is trimmed. */
	stack.is_in_kernel = event == ALLOCATION || chance(sim, 4);
	/* A wait's innermost BPF program is trimmed too. */
	if (event == WAIT ||
	    (stack.kernel_place < N_KERNEL_PLACES && !sim->kernel_codes[stack.kernel_place]))
		stack.kernel_place = N_KERNEL_PLACES;
	sim_sample(sim, pid, event, stack);
}

static void end_an_interval(struct sim *sim)
{
	size_t n = sim->truths.n, index = n ? n - 1 - sim_random(sim, MIN(n, 20)) : 0;
	const struct truth *truth = n ? &sim->truths.items[index] : NULL;
	if (truth && !truth->end_ns &&
	    (truth->event == WAIT ||
	     (truth->event == ALLOCATION && sim_process(sim, truth->pid)->is_alive &&
	      sim_process(sim, truth->pid)->program == truth->program)))
		sim_end(sim, index);
}

static void change_a_process(struct sim *sim)
{
	uint32_t pid = FIRST_PID + sim_random(sim, N_PIDS),
		 parent = FIRST_PID + sim_random(sim, N_PIDS);
	uint64_t roll = sim_random(sim, 10);
	if (!sim_process(sim, pid)->is_alive) {
		parent = sim_process(sim, parent)->is_alive ? parent : 0;
		sim_fork(sim, parent, pid);
		if (!parent || sim->is_losing_events || chance(sim, 2))
			sim_exec(sim, pid, any_library(sim));
	} else if (roll < 4) {
		sim_compile(sim, pid, sim_random(sim, N_CODE_PLACES));
	} else if (roll < 8) {
		sim_map(sim, pid, 1 + sim_random(sim, N_PLACES - 1), any_library(sim));
	} else if (roll < 9) {
		sim_exec(sim, pid, any_library(sim));
	} else {
		sim_exit(sim, pid);
	}
}

static void make_trouble(struct sim *sim, unsigned troubles)
{
	if ((troubles & SLOW_JOBS) && chance(sim, 60))
		sim->max_job_delay_ns = NS_PER_MS << sim_random(sim, 11);
	if ((troubles & SLOW_JOBS) && chance(sim, 200))
		sim->stalled_until_ns[sim_random(sim, N_JOB_KINDS)] =
			sim->now_ns + (int64_t)sim_random(sim, 15 * NS_PER_S);
	if ((troubles & MISSING_FILES) && chance(sim, 40))
		sim->is_missing[any_library(sim)] = chance(sim, 2);
	if ((troubles & LOST_EVENTS) && chance(sim, 50))
		sim_lose_events(sim);
	if ((troubles & LITTLE_MEMORY) && chance(sim, 40)) {
		sim_set_memory(sim, 16 * KIB << sim_random(sim, 10));
		sim->padding_bytes = 8 << sim_random(sim, 14);
		sim->is_padding_random = chance(sim, 2);
	}
}

static void take_a_step(struct sim *sim)
{
	uint32_t pid = FIRST_PID + sim_random(sim, N_PIDS);
	uint64_t roll = sim_random(sim, 200);
	sim->now_ns += (int64_t)sim_random(sim, chance(sim, 4) ? 30 * NS_PER_MS : NS_PER_MS);
	if (roll < 100 && sim_process(sim, pid)->is_alive)
		take_sample(sim, pid);
	else if (roll < 140)
		change_a_process(sim);
	else if (roll < 150)
		end_an_interval(sim);
	else if (roll < 170)
		sim_run_jobs(sim);
	else if (roll < 192)
		sim_turn(sim);
	else if (roll < 194)
		sim_load_kernel_code(sim, sim_random(sim, N_KERNEL_PLACES));
	else if (roll < 196)
		sim_renew(sim);
	else if (roll < 199)
		sim_run(sim, (int64_t)sim_random(sim, NS_PER_MS << sim_random(sim, 15)));
	else
		sim_expect(sim, sim_ask(sim, URGENCY_QUESTION) < 5 * NS_PER_S,
			   "a slow answer at %ld", sim->now_ns);
}

static void run_history(unsigned seed, unsigned troubles, struct tally *tally)
{
	struct sim *sim = sim_new(seed);
	sim->is_recording = chance(sim, 2);
	for (size_t i = 0; i < N_LIBRARIES; i++)
		sim->is_on_other_mount[i] = chance(sim, 2);
	for (size_t i = 0; (troubles & OLD_PROCESSES) && i < 30; i++)
		change_a_process(sim);
	sim->now_ns += NS_PER_S;
	sim_start(sim);
	for (size_t i = 0; i < N_STEPS; i++) {
		make_trouble(sim, troubles);
		take_a_step(sim);
	}
	sim_stop(sim);
	ARRAY_FOR_EACH(truth, &sim->truths) {
		tally->n_samples++;
		tally->n_whole += truth->is_whole;
		/* What was replaced too soon after its sample cannot be named. */
		bool is_replaceable = strstr(truth->frames[0].name, "code") ||
				      strstr(truth->frames[1].name, "code");
		sim_expect(sim, troubles || is_replaceable || truth->is_whole,
			   "sample %td is not whole", truth - sim->truths.items);
	}
	sim_empty(sim);
}

/* In a child, whose end frees the pipelines. */
static void run_batch(unsigned first, unsigned n, unsigned troubles, struct tally *tally)
{
	fflush(stdout);
	pid_t child = fork();
	if (!child) {
		setenv("CMOCKA_TEST_ABORT", "1", true);
		for (unsigned i = 0; i < n; i++)
			run_history(first + i, troubles, tally);
		exit(EXIT_SUCCESS);
	}
	int status;
	assert_int_equal(waitpid(child, &status, 0), child);
	if (status)
		fail_msg("one of the %u histories from SIM_SEED=%u failed", n, first);
}

/* The share of whole stacks shows that the checks had names to check. */
static void run_histories(unsigned troubles, unsigned min_percent_whole)
{
	const char *only = getenv("SIM_SEED"), *n_seeds = getenv("SIM_SEEDS");
	unsigned first = only ? strtoul(only, NULL, 10) : troubles * 1000000;
	unsigned n = only      ? first / 1000000 == troubles
		     : n_seeds ? strtoul(n_seeds, NULL, 10)
			       : USUAL_N_SEEDS;
	struct tally *tally = mmap(NULL, sizeof(*tally), PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	for (unsigned i = 0; i < n; i += SEEDS_PER_CHILD)
		run_batch(first + i, MIN(n - i, SEEDS_PER_CHILD), troubles, tally);
	if (only)
		return;
	print_message("%lu of %lu stacks are whole\n", tally->n_whole, tally->n_samples);
	assert_in_range(tally->n_whole * 100 / tally->n_samples, min_percent_whole, 100);
}

static void in_any_order_of_events_every_native_stack_is_whole(UNUSED void **state)
{
	run_histories(0, 85);
}

static void slow_jobs_and_missing_files_give_no_wrong_name(UNUSED void **state)
{
	run_histories(SLOW_JOBS | MISSING_FILES, 50);
}

static void nor_do_late_listings_of_old_processes(UNUSED void **state)
{
	run_histories(SLOW_JOBS | OLD_PROCESSES, 50);
}

static void nor_do_lost_events(UNUSED void **state)
{
	run_histories(LOST_EVENTS, 50);
}

static void nor_does_want_of_memory(UNUSED void **state)
{
	run_histories(LITTLE_MEMORY, 30);
}

static void nor_all_of_these_together(UNUSED void **state)
{
	run_histories(SLOW_JOBS | MISSING_FILES | OLD_PROCESSES | LOST_EVENTS | LITTLE_MEMORY, 10);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(in_any_order_of_events_every_native_stack_is_whole),
		cmocka_unit_test(slow_jobs_and_missing_files_give_no_wrong_name),
		cmocka_unit_test(nor_do_late_listings_of_old_processes),
		cmocka_unit_test(nor_do_lost_events),
		cmocka_unit_test(nor_does_want_of_memory),
		cmocka_unit_test(nor_all_of_these_together),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
