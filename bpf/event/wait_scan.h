/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * Samples the waits that are going on and have no sample: those that were thinned out, and those
 * from before profd began. It reads other tasks' memory, and may sleep, so its ring is its own.
 */
#pragma once

#include "event/waits.h"

/* For so long after the start, a thread that never ran is taken to have waited since then. */
#define CENSUS_NS 2000000000ULL

/* One thread scans, so there is one of these. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct scratch);
} scan_scratch SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, SCAN_RING_BYTES);
} scan_ring SEC(".maps");

/* The field is an int in some kernels, and a byte in others. */
static __always_inline bool is_on_cpu(struct task_struct *task)
{
	__u8 low_byte;
	bpf_core_read(&low_byte, sizeof(low_byte), &task->on_cpu);
	return low_byte;
}

static __always_inline void describe_blocked_task(struct task_struct *task, struct scratch *scratch,
						  struct sampler_control *control)
{
	struct sample_record *record = &scratch->record;
	describe_task(task, record);
	identify_task(task, &record->task);
	add_kernel_frames(NULL, task, true, scratch);
	if (!describe_registers(task, record) || !record->task.pid)
		return;

	add_thread_labels(task, true, scratch);
	begin_stack_search(task, record, control, &scratch->search);
	__u64 sp = arch_sp(record->registers);
	set_extent(&record->stacks[STACK_INNER], sp, find_top(sp, &scratch->search, record),
		   scratch->search.max_bytes);
}

enum scan_result {
	SCAN_SENT,
	SCAN_TOO_LATE,
	SCAN_NO_ROOM,
};

static __always_inline enum scan_result send_blocked_task(struct task_struct *task,
							  struct scratch *scratch,
							  struct thread_wait *wait, __u64 state)
{
	struct sample_record *record = &scratch->record;
	struct bpf_dynptr output;
	__u32 offset = sizeof(*record) + record->sections_size;
	if (bpf_ringbuf_reserve_dynptr(&scan_ring, offset + record->stacks[STACK_INNER].size, 0,
				       &output)) {
		bpf_ringbuf_discard_dynptr(&output, BPF_RB_FORCE_WAKEUP);
		return SCAN_NO_ROOM;
	}
	copy_stack(task, true, &output, offset, &record->stacks[STACK_INNER]);
	/* If it has run meanwhile, the copy is of no one moment. */
	if (*(volatile __u64 *)&wait->state != state || is_on_cpu(task)) {
		bpf_ringbuf_discard_dynptr(&output, BPF_RB_NO_WAKEUP);
		return SCAN_TOO_LATE;
	}
	record->time_ns = bpf_ktime_get_boot_ns();
	write_scratch(&output, scratch);
	bpf_ringbuf_submit_dynptr(&output, wakeup_flag(&scan_ring));
	return SCAN_SENT;
}

/* A global function, as in take_sample.h. Linux 6.1 would not let it take the task as such. */
__noinline int name_blocked_cgroup(void)
{
	struct scratch *scratch = first_value(&scan_scratch);
	if (scratch)
		add_cgroup_names(scratch->scanned_task, scratch);
	return 0;
}

SEC("iter.s/task")
int profd_scan(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct sampler_control *control = first_value(&controls);
	struct scratch *scratch = first_value(&scan_scratch);
	if (!task || !control || !scratch || !control->are_events_on ||
	    !has_waits_of_interest(task))
		return 0;
	struct thread_wait *wait =
		bpf_task_storage_get(&thread_waits, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (!wait)
		return 0;
	__u64 state = wait->state, epoch_ns = control->waits_since_ns;
	if (state == THREAD_RUNS || (state & WAIT_IS_SAMPLED && wait->epoch_ns == epoch_ns))
		return 0;

	__u64 now_ns = bpf_ktime_get_boot_ns(), start_ns = state;
	if (state == THREAD_UNSEEN) {
		if (is_on_cpu(task))
			return 0;
		wait->ran_ns = task->se.sum_exec_runtime;
		start_ns = now_ns - epoch_ns < CENSUS_NS && task->start_boottime < epoch_ns
				   ? epoch_ns
				   : now_ns;
	} else if (now_ns - start_ns < MIN_SCANNED_WAIT_NS) {
		control->wants_scan = true;
		return 0;
	}
	start_ns &= ~(__u64)WAIT_STATE_BITS;

	bool is_runnable = state == THREAD_UNSEEN ? !task->__state : wait->woken_ns == start_ns;
	struct sample_cause cause = { .event = wait_event,
				      .stride = wait->stride,
				      .wait = { start_ns, task->pid, is_runnable } };
	begin_record(scratch, &cause);
	describe_blocked_task(task, scratch, control);
	scratch->scanned_task = task;
	name_blocked_cgroup();

	enum scan_result result = send_blocked_task(task, scratch, wait, state);
	if (result == SCAN_NO_ROOM)
		control->wants_scan = true;
	if (result != SCAN_SENT)
		return 0;
	/* Only now, so that the note of its end cannot come before the sample. */
	wait->epoch_ns = epoch_ns;
	if (__sync_val_compare_and_swap(&wait->state, state, start_ns | WAIT_IS_SAMPLED) != state)
		note_wait(NOTE_WAIT_VOID, task, start_ns, 0, 0);
	else if (!task->__state && !wait->woken_ns)
		wait->woken_ns = now_ns;
	return 0;
}
