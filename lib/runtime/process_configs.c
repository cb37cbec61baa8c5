#include "runtime/process_configs.h"

#include <stdatomic.h>

#include "base/clock.h"

/* The entry of @pid, or else the one that it would take. */
static struct process_config *place_of(struct sampler_control *control, uint32_t pid)
{
	struct process_config *set = control->processes[pid % N_CONFIG_SETS], *oldest = set;
	for (struct process_config *entry = set; entry < set + N_CONFIG_WAYS; entry++) {
		if (entry->pid == pid)
			return entry;
		if (entry->alive_ns < oldest->alive_ns)
			oldest = entry;
	}
	return oldest;
}

static bool is_of(const struct process_config *entry, const struct process *process)
{
	return entry->pid == process->lineage.pids[0] &&
	       (int64_t)entry->alive_ns >= process->born_ns &&
	       entry->alive_ns >= process->start_ns &&
	       (!process->start_ns || entry->exec_count == (uint32_t)process->exec_count);
}

/* The pid comes last, so that BPF seldom finds half of one. */
static void publish(struct process_config *entry, struct process_config value)
{
	uint32_t pid = value.pid;
	entry->pid = value.pid = 0;
	atomic_thread_fence(memory_order_release);
	*entry = value;
	atomic_thread_fence(memory_order_release);
	entry->pid = pid;
}

void process_configs_set(struct sampler_control *control, const struct process *process,
			 int64_t time_ns, const struct runtime_config *config)
{
	if (process->ended_ns)
		return;
	uint32_t pid = process->lineage.pids[0];
	struct process_config *entry = place_of(control, pid);
	struct process_config value =
		is_of(entry, process)
			? *entry
			: (struct process_config){ .pid = pid, .exec_count = process->exec_count };
	struct runtime_config *slot = value.runtimes;
	while (slot < value.runtimes + MAX_PROCESS_RUNTIMES - 1 && slot->runtime &&
	       slot->runtime != config->runtime)
		slot++;
	if (memcmp(slot, config, sizeof(*config)) != 0) {
		*slot = *config;
		value.alive_ns = MAX(value.alive_ns, (uint64_t)time_ns);
		publish(entry, value);
	} else if (time_ns - (int64_t)entry->alive_ns > NS_PER_S) {
		/* It tells which are in use. Each write costs the CPUs that read it a cache miss.
		 */
		entry->alive_ns = time_ns;
	}
}

void process_configs_attach(struct sampler_control *control, const struct process *process,
			    int64_t time_ns, const struct binary_runtimes *runtimes, uint64_t bias)
{
	for (size_t i = 0; i < runtimes->n; i++) {
		const struct runtime_binary *binary = &runtimes->items[i];
		struct runtime_config config = { 0 };
		if (binary->runtime->attach && binary->runtime->attach(binary, bias, &config))
			process_configs_set(control, process, time_ns, &config);
	}
}

/* A word is an address if it follows the bias. */
static bool describe_program(const struct runtime_binary *binary, struct known_program *program)
{
	const struct runtime *runtime = binary->runtime;
	struct runtime_config moved = { 0 };
	if (!runtime->interpreter || !runtime->attach ||
	    !runtime->attach(binary, 0, &program->config) || !runtime->attach(binary, GIB, &moved))
		return false;
	for (size_t i = 0; i < N_RUNTIME_WORDS; i++)
		program->address_words |= (uint64_t)(moved.words[i] != program->config.words[i])
					  << i;
	return true;
}

void process_configs_remember(struct sampler_control *control, uint64_t program_key,
			      int64_t time_ns, const struct binary_runtimes *runtimes)
{
	if (!program_key || !runtimes->dynamic_address)
		return;
	struct known_program *set = control->programs[program_key % N_PROGRAM_SETS], *entry = set;
	for (struct known_program *way = set; way < set + N_PROGRAM_WAYS; way++) {
		if (way->key == program_key && way->dynamic_address == runtimes->dynamic_address) {
			if (time_ns - (int64_t)way->seen_ns < NS_PER_S)
				return;
			entry = way;
			break;
		}
		if (way->seen_ns < entry->seen_ns)
			entry = way;
	}
	for (size_t i = 0; i < runtimes->n; i++) {
		struct known_program program = { program_key, runtimes->dynamic_address,
						 .seen_ns = time_ns };
		if (describe_program(&runtimes->items[i], &program)) {
			*entry = program;
			return;
		}
	}
}

void process_configs_fork(struct sampler_control *control, const struct process *parent,
			  uint32_t child_pid, int64_t time_ns)
{
	process_configs_remove(control, child_pid);
	if (!parent)
		return;
	struct process_config value = *place_of(control, parent->lineage.pids[0]);
	if (!is_of(&value, parent))
		return;
	value.pid = child_pid;
	value.alive_ns = time_ns;
	publish(place_of(control, child_pid), value);
}

void process_configs_remove(struct sampler_control *control, uint32_t pid)
{
	struct process_config *entry = place_of(control, pid);
	if (entry->pid == pid)
		publish(entry, (struct process_config){ 0 });
}
