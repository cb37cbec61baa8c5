/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * Notes what each runtime keeps on its heap, for that changes at once. Each adds sections to the
 * sample, and may tell the search of stacks. It gets what the daemon has said of that runtime in
 * this process, or NULL, and must do its best without.
 */
#pragma once

#include "runtime/go.h"
#include "runtime/hotspot.h"
#include "runtime/interpreters.h"

const volatile bool is_native_only;

static __always_inline const struct process_config *find_process(const struct sample_record *record)
{
	struct sampler_control *control = first_value(&controls);
	for (int way = 0; control && way < N_CONFIG_WAYS; way++) {
		const struct process_config *process =
			&control->processes[record->task.pid % N_CONFIG_SETS][way];
		if (process->pid == record->task.pid &&
		    process->exec_count == (__u32)record->exec_count &&
		    process->alive_ns >= record->process_start_ns)
			return process;
	}
	return NULL;
}

static __always_inline const struct runtime_config *config_of(const struct process_config *process,
							      enum runtime_id runtime)
{
	for (int i = 0; process && i < MAX_PROCESS_RUNTIMES; i++)
		if (process->runtimes[i].runtime == runtime)
			return &process->runtimes[i];
	return NULL;
}

/*
 * For the running task, this is a global function, which the verifier checks only once. Linux 6.1
 * lets no such function take a task, so for another its body, NAME_in(), is inlined.
 */
#define CALL(target, name, ...) \
	((target).is_other ? name##_in((target), __VA_ARGS__) : name(__VA_ARGS__))

static __always_inline bool wants_names(const struct sample_record *record)
{
	return !is_native_only && !(record->flags & SAMPLE_32_BIT);
}

static __always_inline void note_compiled_runtimes(struct target target, struct scratch *scratch)
{
	const struct process_config *process = find_process(&scratch->record);
	CALL(target, go_walk, scratch, config_of(process, RUNTIME_GO));
	if (wants_names(&scratch->record))
		CALL(target, hotspot_count, scratch, config_of(process, RUNTIME_HOTSPOT));
}

static __always_inline void note_interpreters(struct target target, struct scratch *scratch)
{
	if (wants_names(&scratch->record))
		walk_interpreters(target, scratch, find_process(&scratch->record));
}
