/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * Calls each runtime's walker, for what it keeps on its heap changes at once. A walker is a step
 * (steps.h), which adds sections to the sample, and may tell the search of stacks. It gets what the
 * daemon has said of that runtime in this process, or NULL, and must do its best without.
 */
#pragma once

#include "runtime/go.h"
#include "runtime/hotspot.h"
#include "runtime/python.h"
#include "runtime/v8.h"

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

extern __u32 LINUX_KERNEL_VERSION __kconfig;

/*
 * For another task the walkers cannot be global functions. The verifiers of Linux 6.1 and 6.12 then
 * fail to merge the ways through their loops, and 7.3 is the oldest that is known to manage.
 */
static __always_inline bool may_walk(struct target target)
{
	return !target.is_other || LINUX_KERNEL_VERSION >= KERNEL_VERSION(7, 3, 0);
}

/* A CPU has one buffer for an interpreter's frames, so only one of its programs @owns_buffer. */
static __always_inline void walk_runtimes(struct target target, struct scratch *scratch,
					  bool owns_buffer)
{
	if (!may_walk(target))
		return;
	const struct process_config *process = find_process(&scratch->record);
	STEP(target, go_walk, scratch, config_of(process, RUNTIME_GO));
	if (is_native_only || (scratch->record.flags & SAMPLE_32_BIT))
		return;
	STEP(target, hotspot_count, scratch, config_of(process, RUNTIME_HOTSPOT));
	if (!owns_buffer)
		return;
	STEP(target, python_walk, scratch, config_of(process, RUNTIME_CPYTHON));
	STEP(target, v8_walk, scratch, config_of(process, RUNTIME_V8));
}
