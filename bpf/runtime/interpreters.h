/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Tries a process's interpreters in turn, and adds the frames of the first that has any. */
#pragma once

#include "runtime/known_programs.h"
#include "runtime/perl.h"
#include "runtime/php.h"
#include "runtime/python.h"
#include "runtime/replay.h"
#include "runtime/ruby.h"
#include "runtime/v8.h"

enum {
	MAX_STEPS = (1 + MAX_PROCESS_RUNTIMES) * MAX_WALK_STEPS,
	MAX_ATTEMPTS = 8 * MAX_WALK_STEPS,
};

/* The first is for blocked threads, and then each CPU has one. The monitor sets their number. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct walker);
} walkers SEC(".maps");

static __always_inline struct walker *walker_of(struct target target)
{
	__u32 key = target.is_other ? 0 : 1 + bpf_get_smp_processor_id();
	return bpf_map_lookup_elem(&walkers, &key);
}

/* Returns whether the walk goes on. */
static __always_inline bool take_step(struct walker *walker)
{
	switch (walker->config.runtime) {
	case RUNTIME_CPYTHON:
		return walker->has_begun ? python_step(walker) : python_begin(walker);
	case RUNTIME_V8:
		return walker->has_begun ? v8_step(walker) : v8_begin(walker);
	case RUNTIME_RUBY:
		return walker->has_begun ? ruby_step(walker) : ruby_begin(walker);
	case RUNTIME_PHP:
		return walker->has_begun ? php_step(walker) : php_begin(walker);
	case RUNTIME_PERL:
		return walker->has_begun ? perl_step(walker) : perl_begin(walker);
	case RUNTIME_OF_KNOWN_PROGRAM:
		return walker->has_begun ? program_search_step(walker)
					 : program_search_begin(walker);
	default:
		return false;
	}
}

static __always_inline void begin_walk(struct walker *walker)
{
	walker->has_begun = false;
	walker->n_steps = 0;
	walker->number++;
}

/* Returns whether there is another step, of this interpreter or the next. */
static __always_inline bool end_step(struct walker *walker, bool goes_on)
{
	walker->has_begun = true;
	if (goes_on && ++walker->n_steps < MAX_WALK_STEPS)
		return true;
	if (walker->state.n_frames)
		return false;
	for (int i = 0; i < MAX_PROCESS_RUNTIMES; i++) {
		if (walker->untried[i].runtime) {
			walker->config = walker->untried[i];
			walker->untried[i].runtime = RUNTIME_NONE;
			begin_walk(walker);
			return true;
		}
	}
	return false;
}

struct walk_context {
	struct walker *walker;
	struct task_struct *task;
};

/* For bpf_loop(), so 1 ends it. */
static long step_running_task(__u32 index, struct walk_context *context)
{
	(void)index;
	return end_step(context->walker, take_step(context->walker)) ? 0 : 1;
}

static long step_blocked_task(__u32 index, struct walk_context *context)
{
	(void)index;
	struct walker *walker = context->walker;
	struct replay *replay = first_value(&replays);
	if (!replay)
		return 1;
	begin_attempt(replay, walker);
	bool goes_on = take_step(walker);
	if (!walker->has_missed)
		return end_step(walker, goes_on) ? 0 : 1;
	make_wanted_copy(replay, context->task);
	return 0;
}

/* CPython comes first, since it needs no configuration. @process may be NULL. */
__noinline int choose_interpreters(struct walker *walker, const struct sample_record *record,
				   const struct process_config *process, __u64 auxiliary)
{
	if (!walker || !record)
		return 0;
	walker->config = (struct runtime_config){ .runtime = RUNTIME_CPYTHON };
	for (int i = 0; i < MAX_PROCESS_RUNTIMES; i++) {
		walker->untried[i].runtime = RUNTIME_NONE;
		if (process && process->runtimes[i].runtime == RUNTIME_CPYTHON)
			walker->config = process->runtimes[i];
		else if (process)
			walker->untried[i] = process->runtimes[i];
	}
	if (process || plan_program_search(walker, record, auxiliary))
		__builtin_memcpy(walker->registers, record->registers, sizeof(walker->registers));
	return 0;
}

/* Adds the walk's sections to the record, if it finds frames. write_walk() brings their bytes. */
static __always_inline void walk_interpreters(struct target target, struct scratch *scratch,
					      const struct process_config *process)
{
	struct sample_record *record = &scratch->record;
	struct task_struct *task = task_of(target);
	struct walker *walker = walker_of(target);
	if (!walker)
		return;
	walker->is_replayed = target.is_other;
	walker->has_missed = false;
	walker->seed = mix(mix(task->tgid, task->group_leader->start_boottime), task->self_exec_id);
	walker->is_main_thread = task->pid == task->tgid;
	walker->thread_pointer = arch_thread_pointer(task, false);
	walker->descriptor = arch_thread_descriptor((struct target){ task, target.is_other });
	walker->state.n_frames = walker->definitions_head.size = 0;
	walker->array.low = 0;
	choose_interpreters(walker, record, process,
			    (__u64)BPF_CORE_READ(task, mm) +
				    bpf_core_field_offset(task->mm->saved_auxv));
	begin_walk(walker);

	struct walk_context context = { walker, target.task };
	if (target.is_other)
		bpf_loop(MAX_ATTEMPTS, step_blocked_task, &context, 0);
	else
		bpf_loop(MAX_STEPS, step_running_task, &context, 0);
	/* The attempts have run out, within a step. */
	if (walker->has_missed || !walker->state.n_frames)
		return;

	scratch->search.array = walker->array;
	walker->walk.n_frames = walker->state.n_frames;
	walker->frames_head.size =
		sizeof(walker->walk) + walker->state.n_frames * sizeof(*walker->frames);
	walker->definitions_head.kind = SECTION_CODE_DEFINITIONS;
	record->sections_size +=
		section_span(&walker->frames_head) + section_span(&walker->definitions_head);
	describe_scripts(task, &record->task.scripts);
}

static __always_inline void write_walk(struct target target, struct bpf_dynptr *output,
				       __u32 offset)
{
	struct walker *walker = walker_of(target);
	if (!walker)
		return;
	__u64 size = section_span(&walker->frames_head);
	barrier_var(size);
	if (size <= sizeof(walker->frames_head) + sizeof(walker->walk) + sizeof(walker->frames))
		bpf_dynptr_write(output, offset, &walker->frames_head, size, 0);
	offset += section_span(&walker->frames_head);
	size = section_span(&walker->definitions_head);
	barrier_var(size);
	if (size <= sizeof(walker->definitions_head) + sizeof(walker->definitions))
		bpf_dynptr_write(output, offset, &walker->definitions_head, size, 0);
}
