/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * Notes what each runtime keeps on its heap, for that changes at once. Each adds sections to the
 * sample, and may tell the search of stacks. It gets what the daemon has said of that runtime in
 * this process, or NULL, and must do its best without.
 */
#pragma once

#include "core/scope.h"
#include "runtime/go.h"
#include "runtime/go_labels.h"
#include "runtime/hotspot.h"
#include "runtime/interpreters.h"
#include "runtime/otel.h"

const volatile bool is_native_only;

static __always_inline const struct process_config *find_config(__u32 pid, __u32 exec_count,
								__u64 start_ns)
{
	struct sampler_control *control = first_value(&controls);
	for (int way = 0; control && way < N_CONFIG_WAYS; way++) {
		const struct process_config *process =
			&control->processes[pid % N_CONFIG_SETS][way];
		if (process->pid == pid && process->exec_count == exec_count &&
		    process->alive_ns >= start_ns)
			return process;
	}
	return NULL;
}

static __always_inline const struct process_config *find_process(const struct sample_record *record)
{
	return find_config(record->task.pid, record->exec_count, record->process_start_ns);
}

/* Of the process that the running one is a copy of, or 0. An orphan's new parent is none. */
__noinline __u32 find_original_pid(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct task_struct *parent = task->group_leader->real_parent;
	return (task->group_leader->flags & PF_FORKNOEXEC) &&
			       parent->mm->start_stack == task->mm->start_stack
		       ? process_id(parent)
		       : 0;
}

/*
 * For a fork that the worker has yet to hear of. known_programs.h cannot help it, for it starts
 * with its program's headers unmapped.
 */
static __always_inline const struct process_config *
find_original(const struct sample_record *record)
{
	struct task_struct *parent = bpf_get_current_task_btf()->group_leader->real_parent;
	__u32 pid = find_original_pid();
	return pid ? find_config(pid, record->exec_count, parent->group_leader->start_boottime)
		   : NULL;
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

/* For bpf_loop(), so 1 ends it. It follows note_compiled_runtimes(). */
static __always_inline long take_label_step(struct target target, struct scratch *scratch,
					    __u32 index)
{
	if (!scratch || !wants_names(&scratch->record))
		return 1;
	if (index)
		return take_go_label_step(target, scratch, index - 1) ? 0 : 1;
	add_otel_context(target, scratch, config_of(find_process(&scratch->record), RUNTIME_OTEL));
	return scratch->goroutine ? 0 : 1;
}

enum {
	MAX_LABEL_STEPS = 2 + MAX_GO_LABEL_STEPS
};

static __always_inline void note_interpreters(struct target target, struct scratch *scratch)
{
	if (!wants_names(&scratch->record))
		return;
	const struct process_config *process = find_process(&scratch->record);
	if (!process && !target.is_other)
		process = find_original(&scratch->record);
	walk_interpreters(target, scratch, process);
}
