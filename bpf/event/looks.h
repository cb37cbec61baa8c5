/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * Off-CPU time with no hook on the scheduler. Each look sends a note for every thread that is off
 * its CPU, which weighs the time since the look before. The note names a sample with the thread's
 * stack, and that is taken again only once the thread has run.
 */
#pragma once

#include "event/blocked_task.h"

enum {
	/* The scheduler's readings of its clock within one switch. */
	SAME_SWITCH_NS = 20000,
	MAX_LOOK_STRIDE = 1 << 20,
};

_Static_assert(MAX_PROCESS_RUNTIMES == 2, "each is in a thread's mark");

const volatile __u32 copies_per_look; /* in each of the two quotas */

struct looked_thread {
	__u64 mark;	 /* of what the last look saw */
	__u64 copied_ns; /* when its sample was taken, or 0 if none holds */
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct looked_thread);
} looked_threads SEC(".maps");

/* Of the threads that need a copy, one in @stride gets it, and weighs for all. */
struct copy_quota {
	__u64 look; /* its number */
	__u32 n_wanted, n_taken, stride;
};

/*
 * Thousands of sleepers that have no copy yet must not thin out the few that come and go. Without
 * the attribute, clang 21 splits each into its fields, and writes BTF that the kernel refuses.
 */
__attribute__((used)) static struct copy_quota quota_of_active, quota_of_still;

/* One thread looks, so there is one of these. */
__attribute__((used)) static volatile struct {
	__u64 n_switches;
	bool needs_copy;
} plan;

/*
 * Returns for how many threads this one's copy stands, or 0 for no copy. Each chance hangs only on
 * what came before, so the weights are unbiased, and the copies grow only as the log of a burst.
 */
static __always_inline __u32 draw_copy(struct copy_quota *quota, __u64 look)
{
	if (quota->look != look) {
		__u32 expected = quota->look + 1 == look ? quota->n_wanted : 0;
		*quota = (struct copy_quota){
			look, .stride = expected ? (expected - 1) / copies_per_look + 1 : 1
		};
	}
	__u32 stride = quota->stride;
	quota->n_wanted++;
	if (bpf_get_prandom_u32() % stride)
		return 0;
	if (++quota->n_taken >= copies_per_look && quota->n_taken % (copies_per_look / 4) == 0 &&
	    stride < MAX_LOOK_STRIDE)
		quota->stride = 2 * stride;
	return stride;
}

/* Whether it would be running but for the look itself. Every look would find one such thread. */
static __always_inline bool is_displaced(struct task_struct *task)
{
	struct task_struct *looker = bpf_get_current_task_btf();
	__u64 arrived_ns = looker->se.exec_start -
			   (looker->se.sum_exec_runtime - looker->se.prev_sum_exec_runtime);
	return task->wake_cpu == (int)bpf_get_smp_processor_id() &&
	       task->se.exec_start + SAME_SWITCH_NS >= arrived_ns;
}

/* Keeps the weight and the innermost frames of a task whose stack could not be copied. */
static __always_inline bool send_without_stack(struct scratch *scratch, __u32 n_filled)
{
	struct sample_record *record = &scratch->record;
	struct bpf_dynptr output;
	record->sections_size = scratch->n_filled = n_filled;
	record->flags &= SAMPLE_HAS_USER | SAMPLE_32_BIT;
	record->stacks[STACK_INNER].size = record->stacks[STACK_LEFT].size = 0;
	if (bpf_ringbuf_reserve_dynptr(&scan_ring, sizeof(*record) + n_filled, 0, &output)) {
		bpf_ringbuf_discard_dynptr(&output, BPF_RB_FORCE_WAKEUP);
		return false;
	}
	submit_blocked_task(&output, scratch);
	return true;
}

static __always_inline void send_weight(struct sampler_control *control, struct task_struct *task,
					__u64 copied_ns, __u32 stride)
{
	struct note_record note = { .time_ns = bpf_ktime_get_boot_ns(),
				    .kind = NOTE_WAIT_SEEN,
				    .id = task->pid,
				    .start_ns = copied_ns,
				    .weight_ns = control->look_weight_ns * stride };
	if (bpf_ringbuf_output(&scan_ring, &note, sizeof(note), wakeup_flag(&scan_ring)))
		control->looks.n_lost++;
}

/* Whether @task needs a copy, of which all but its memory is then in @scratch. */
static __always_inline bool begin_look(struct task_struct *task, struct sampler_control *control,
				       struct scratch *scratch)
{
	__u64 n_switches = count_switches(task);
	if (is_on_cpu(task))
		return false;
	__u32 flags = wait_flags(task, !task->__state);
	if (flags == WAIT_RUNNABLE && is_displaced(task))
		return false;
	struct looked_thread *thread =
		bpf_task_storage_get(&looked_threads, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (!thread) {
		control->looks.n_lost++;
		return false;
	}

	/* A thread is woken, throttled and moved without running. */
	__u64 mark = mix(mix(mix(0, n_switches), flags), task->cgroups->dfl_cgrp->kn->id);
	/* Its first sample may be what had its runtimes configured, and so lack names or labels. */
	const struct process_config *process = find_config(process_id(task), task->self_exec_id,
							   task->group_leader->start_boottime);
	mark += process ? process->runtimes[0].runtime + process->runtimes[1].runtime : 0;
	bool is_still = mark == thread->mark;
	if (is_still && thread->copied_ns > control->waits_since_ns) {
		send_weight(control, task, thread->copied_ns, 1);
		return false;
	}
	*thread = (struct looked_thread){ mark, 0 };
	struct sample_cause cause = {
		.event = LOOK_EVENT,
		.stride = is_still ? draw_copy(&quota_of_still, control->looks.n_looks)
				   : draw_copy(&quota_of_active, control->looks.n_looks),
	};
	if (!cause.stride) {
		control->looks.n_thinned++;
		return false;
	}
	cause.wait.start_ns = bpf_ktime_get_boot_ns();
	cause.wait.thread = task->pid;
	cause.wait.flags = flags;
	describe_blocked_task(task, scratch, &cause);
	plan.n_switches = n_switches;
	return !has_run_since(task, n_switches);
}

/* For bpf_loop(), so that the verifier checks the copy once, and not for each way to decide on it.
 */
static long plan_look(__u32 index, struct task_struct **task)
{
	(void)index;
	struct sampler_control *control = first_value(&controls);
	struct scratch *scratch = first_value(&scan_scratch);
	plan.needs_copy = control && scratch && begin_look(*task, control, scratch);
	return 1;
}

SEC("iter.s/task")
int profd_look(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct sampler_control *control = first_value(&controls);
	struct scratch *scratch = first_value(&scan_scratch);
	if (!task || !control || !scratch || !control->are_events_on ||
	    !has_waits_of_interest(task))
		return 0;
	struct task_struct *planned = task;
	bpf_loop(1, plan_look, &planned, 0);
	struct looked_thread *thread =
		plan.needs_copy ? bpf_task_storage_get(&looked_threads, task, 0, 0) : NULL;
	if (!thread)
		return 0;

	__u32 n_filled = scratch->n_filled;
	if (send_blocked_task(task, scratch, plan.n_switches, SHARE_OF_LOOKS) == SCAN_SENT) {
		thread->copied_ns = scratch->record.cause.wait.start_ns;
		control->looks.n_copies++;
	} else if (send_without_stack(scratch, n_filled)) {
		control->looks.n_stackless++;
	} else {
		control->looks.n_lost++;
		return 0;
	}
	send_weight(control, task, scratch->record.cause.wait.start_ns,
		    scratch->record.cause.stride);
	return 0;
}
