/* What BPF is told of a process, through its fork, its exec and the next owner of its pid. */
#include "runtime/process_configs.h"

#include <setjmp.h>
#include <stdarg.h>

#include "base/clock.h"

#include <cmocka.h>

static struct sampler_control control;

static bool attach(const struct runtime_binary *binary, uint64_t bias, struct runtime_config *ret)
{
	*ret = (struct runtime_config){ binary->runtime->id, binary->layout, { bias, 16 } };
	return true;
}

static const struct runtime python = { RUNTIME_CPYTHON, .attach = attach,
				       .interpreter = &(const struct interpreter){ 0 } },
			    go = { RUNTIME_GO, .attach = attach };

static void sample(uint32_t pid, int64_t start_ns, int64_t time_ns, const struct runtime *runtime,
		   uint64_t bias)
{
	process_configs_attach(
		&control, &(struct process){ { { pid } }, .start_ns = start_ns, .exec_count = 7 },
		time_ns, &(struct binary_runtimes){ 1, .items = { { .runtime = runtime } } }, bias);
}

/* As the BPF program looks. 0 if there is nothing. */
static uint64_t bias_of(uint32_t pid, uint64_t start_ns, enum runtime_id id)
{
	for (size_t way = 0; way < N_CONFIG_WAYS; way++) {
		const struct process_config *entry = &control.processes[pid % N_CONFIG_SETS][way];
		for (size_t i = 0; i < MAX_PROCESS_RUNTIMES; i++)
			if (entry->pid == pid && entry->exec_count == 7 &&
			    start_ns <= entry->alive_ns && entry->runtimes[i].runtime == id)
				return entry->runtimes[i].words[0];
	}
	return 0;
}

static void a_fork_has_its_parents_runtimes_until_its_exec(UNUSED void **state)
{
	sample(5, 10, 20, &python, 100);
	sample(5, 10, 21, &go, 200);
	sample(5, 10, 22, &python, 300);
	process_configs_fork(
		&control, &(struct process){ { { 5 } }, .start_ns = 10, .exec_count = 7 }, 6, 30);
	assert_int_equal(bias_of(6, 29, RUNTIME_CPYTHON), 300);
	assert_int_equal(bias_of(6, 29, RUNTIME_GO), 200);
	process_configs_remove(&control, 6);
	assert_int_equal(bias_of(6, 29, RUNTIME_GO), 0);
	assert_int_equal(bias_of(5, 10, RUNTIME_GO), 200);
}

static void the_next_owner_of_a_pid_gets_nothing_of_the_last(UNUSED void **state)
{
	sample(8, 10, 20, &go, 200);
	assert_int_equal(bias_of(8, 40, RUNTIME_GO), 0);
	sample(8, 40, 50, &python, 100);
	assert_int_equal(bias_of(8, 40, RUNTIME_GO), 0);
	assert_int_equal(bias_of(8, 40, RUNTIME_CPYTHON), 100);
}

static void in_a_full_set_the_one_that_was_idle_longest_makes_way(UNUSED void **state)
{
	for (uint32_t i = 0; i <= N_CONFIG_WAYS; i++) {
		sample(9, 1, (2 * i + 1) * NS_PER_S, &go, 9);
		sample(9 + (i + 1) * N_CONFIG_SETS, 1, (2 * i + 2) * NS_PER_S, &go, 9);
	}
	assert_int_equal(bias_of(9, 1, RUNTIME_GO), 9);
	assert_int_equal(bias_of(9 + N_CONFIG_SETS, 1, RUNTIME_GO), 0);
	assert_int_equal(bias_of(9 + N_CONFIG_WAYS * N_CONFIG_SETS, 1, RUNTIME_GO), 9);
}

static void remember(uint64_t key, uint64_t dynamic_address, int64_t time_ns,
		     const struct runtime *runtime)
{
	process_configs_remember(
		&control, key, time_ns,
		&(struct binary_runtimes){ 1, dynamic_address, { { .runtime = runtime } } });
}

/* As the BPF program makes it, for a binary at 4096. */
static struct runtime_config config_of(uint64_t key, uint64_t dynamic_address)
{
	struct runtime_config config = { 0 };
	const struct known_program *set = control.programs[key % N_PROGRAM_SETS];
	for (size_t way = 0; way < N_PROGRAM_WAYS; way++)
		if (set[way].key == key && set[way].dynamic_address == dynamic_address)
			known_program_config(&set[way], 4096, &config);
	return config;
}

static void a_program_keeps_its_latest_interpreters_and_only_addresses_move(UNUSED void **state)
{
	for (uint64_t i = 1; i <= N_PROGRAM_WAYS; i++)
		remember(3, i, (int64_t)i, &python);
	remember(3, 1, 2 * NS_PER_S, &python);
	remember(3, 100, 3 * NS_PER_S, &python);
	remember(3, 200, 4 * NS_PER_S, &go);
	assert_int_equal(config_of(3, 1).runtime, RUNTIME_CPYTHON);
	assert_int_equal(config_of(3, 2).runtime, RUNTIME_NONE);
	assert_int_equal(config_of(3, 200).runtime, RUNTIME_NONE);
	assert_int_equal(config_of(3, 100).words[0], 4096);
	assert_int_equal(config_of(3, 100).words[1], 16);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_fork_has_its_parents_runtimes_until_its_exec),
		cmocka_unit_test(the_next_owner_of_a_pid_gets_nothing_of_the_last),
		cmocka_unit_test(in_a_full_set_the_one_that_was_idle_longest_makes_way),
		cmocka_unit_test(a_program_keeps_its_latest_interpreters_and_only_addresses_move),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
