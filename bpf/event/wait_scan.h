/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * Samples the waits that are going on and have no sample: those that were thinned out, and those
 * from before profd began.
 */
#pragma once

#include "event/blocked_task.h"
#include "event/waits.h"

/* For so long after the start, a thread that never ran is taken to have waited since then. */
#define CENSUS_NS 2000000000ULL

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
	__u64 n_switches = count_switches(task);
	barrier();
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
				      .wait = { start_ns, task->pid,
						wait_flags(task, is_runnable) } };
	describe_blocked_task(task, scratch, &cause);
	enum scan_result result = send_blocked_task(task, scratch, n_switches, WHOLE_RING);
	if (result == SCAN_NO_ROOM)
		control->wants_scan = true;
	if (result != SCAN_SENT)
		return 0;
	/* Only now, so that the note of its end cannot come before the sample. */
	wait->epoch_ns = epoch_ns;
	if (__sync_val_compare_and_swap(&wait->state, state, start_ns | WAIT_IS_SAMPLED) != state)
		note_wait(NOTE_WAIT_VOID, task, start_ns, wait, 0);
	else if (!task->__state && !wait->woken_ns)
		wait->woken_ns = now_ns;
	return 0;
}
