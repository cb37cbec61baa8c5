/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * Samples a task that is off its CPU, for an iterator. That reads other tasks' memory, and may
 * sleep, so its ring is its own.
 */
#pragma once

#include "core/take_sample.h"
#include "event/wait_state.h"

/* One thread scans, so there is one of these. */
ONE_VALUE_MAP(scan_scratch, struct scratch);

/* The monitor sets its size. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} scan_ring SEC(".maps");

static __always_inline __u64 count_switches(struct task_struct *task)
{
	return *(volatile unsigned long *)&task->nvcsw + *(volatile unsigned long *)&task->nivcsw;
}

/* If it has, what was read of it since @n_switches is of no one moment. */
static __always_inline bool has_run_since(struct task_struct *task, __u64 n_switches)
{
	return is_on_cpu(task) || count_switches(task) != n_switches;
}

/* A global function, as in take_sample.h. Linux 6.1 would not let it take the task as such. */
__noinline int name_blocked_cgroup(void)
{
	struct scratch *scratch = first_value(&scan_scratch);
	if (scratch)
		add_cgroup_names(scratch->scanned_task, scratch);
	return 0;
}

/* All that needs none of its memory. */
static __always_inline void describe_blocked_task(struct task_struct *task, struct scratch *scratch,
						  const struct sample_cause *cause)
{
	struct sample_record *record = &scratch->record;
	begin_record(scratch, cause);
	describe_task(task, record);
	identify_task(task, &record->task);
	add_kernel_frames(NULL, task, true, scratch);
	describe_registers(task, record);
	scratch->scanned_task = task;
	name_blocked_cgroup();
}

/* For bpf_loop(), whose end brings the verifier's many ways through the walkers together. */
static long walk_blocked_task(__u32 index, struct task_struct **context)
{
	(void)index;
	struct task_struct *task = *context;
	const struct target target = OTHER_TASK(task);
	struct sampler_control *control = first_value(&controls);
	struct scratch *scratch = first_value(&scan_scratch);
	if (!control || !scratch)
		return 1;
	struct sample_record *record = &scratch->record;
	struct stack_search *search = &scratch->search;

	add_thread_labels(task, true, scratch);
	begin_stack_search(task, record, control, search);
	copy_own_pid(task, record);
	record->monotonic_offset_ns = monotonic_offset_ns(task);
	/* A sleeper is in a system call, and its code may have to come from the disk. */
	if (record->cause.wait.flags & WAIT_RUNNABLE)
		read_user(target, record->code, sizeof(record->code), arch_ip(record->registers));
	note_compiled_runtimes(target, scratch);

	__u64 sp = arch_sp(record->registers);
	set_extent(&record->stacks[STACK_INNER], sp, find_top(target, sp, search, record),
		   search->max_bytes);
	if (search->coroutine.high)
		find_left_stack(target, sp, search, record);
	if (!may_read(target, sp))
		record->stacks[STACK_INNER].size = record->stacks[STACK_LEFT].size = 0;
	return 1;
}

static long label_blocked_task(__u32 index, struct task_struct **task)
{
	return take_label_step(OTHER_TASK(*task), first_value(&scan_scratch), index);
}

static __always_inline void submit_blocked_task(struct bpf_dynptr *output, struct scratch *scratch)
{
	struct sample_record *record = &scratch->record;
	record->time_ns = bpf_ktime_get_boot_ns();
	write_scratch(output, scratch);
	bpf_ringbuf_submit_dynptr(output, needs_listing_now(record) ? BPF_RB_FORCE_WAKEUP
								    : wakeup_flag(&scan_ring));
}

enum scan_result {
	SCAN_SENT,
	SCAN_TOO_LATE,
	SCAN_NO_ROOM,
};

/* After describe_blocked_task(). The task had made @n_switches before that. */
static __always_inline enum scan_result send_blocked_task(struct task_struct *task,
							  struct scratch *scratch, __u64 n_switches,
							  enum ring_share share)
{
	struct sample_record *record = &scratch->record;
	if ((record->flags & SAMPLE_HAS_USER) && record->task.pid) {
		struct task_struct *walked = task;
		bpf_loop(1, walk_blocked_task, &walked, 0);
		bpf_loop(MAX_LABEL_STEPS, label_blocked_task, &walked, 0);
		/* Not within the other, for the two would need more stack than BPF has. */
		note_interpreters(OTHER_TASK(task), scratch);
		leave_out_array(&scratch->search, record);
	}

	__u32 offset = sizeof(*record) + record->sections_size;
	__u32 size = offset + sample_stack_bytes(record);
	if (!has_room(&scan_ring, share, size))
		return SCAN_NO_ROOM;
	struct bpf_dynptr output;
	if (bpf_ringbuf_reserve_dynptr(&scan_ring, size, 0, &output)) {
		bpf_ringbuf_discard_dynptr(&output, BPF_RB_FORCE_WAKEUP);
		return SCAN_NO_ROOM;
	}
	copy_stack(task, true, &output, offset, &record->stacks[STACK_INNER]);
	copy_stack(task, true, &output, offset + record->stacks[STACK_INNER].size,
		   &record->stacks[STACK_LEFT]);
	if (has_run_since(task, n_switches)) {
		bpf_ringbuf_discard_dynptr(&output, BPF_RB_NO_WAKEUP);
		return SCAN_TOO_LATE;
	}
	if (record->sections_size > scratch->n_filled)
		write_walk(OTHER_TASK(task), &output, sizeof(*record) + scratch->n_filled);
	submit_blocked_task(&output, scratch);
	return SCAN_SENT;
}
