/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * Off-CPU time. A wait's stack is copied as the thread leaves its CPU, and a note tells of its end.
 * Where threads switch too often to copy each, wait_scan.h finds the waits that turn out long.
 */
#pragma once

#include "core/take_sample.h"
#include "event/pace.h"
#include "event/wait_state.h"

enum {
	N_WAIT_SITES = 512,
	WAIT_WINDOW_NS = 100000000,
	WAITS_PER_SITE = WAITS_PER_SITE_PER_S / 10,
	WAITS_PER_CPU = WAITS_PER_CPU_PER_S / 10,
};

/* Values and bits of a thread's state, which otherwise is the time when its wait began. */
enum {
	THREAD_UNSEEN = 0,
	WAIT_IS_SAMPLED = 1,
	THREAD_RUNS = 2,
	WAIT_STATE_BITS = 3,
};

struct thread_wait {
	__u64 state;
	__u64 woken_ns; /* since when it wants a CPU, or 0 */
	__u64 epoch_ns; /* the control's waits_since_ns when it was sampled */
	__u64 ran_ns;	/* the thread's CPU time as the wait began */
	__u32 stride;
	__u32 woken_flags;
};

const volatile __u32 wait_event;

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct thread_wait);
} thread_waits SEC(".maps");

/* A thread's busy loop must not thin out its other waits, so each place has a pace of its own. */
struct wait_paces {
	struct pace cpu;
	struct pace sites[N_WAIT_SITES];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct wait_paces);
} wait_paces SEC(".maps");

static __always_inline void note_wait(enum note_kind kind, struct task_struct *task, __u64 state,
				      const struct thread_wait *wait, __u64 late_ns)
{
	struct note_record note = { .kind = kind,
				    .id = task->pid,
				    .start_ns = state & ~(__u64)WAIT_STATE_BITS,
				    .woken_ns = wait->woken_ns,
				    .woken_flags = wait->woken_flags,
				    .late_ns = late_ns };
	send_note(&note);
}

static __always_inline void end_wait(struct task_struct *task)
{
	struct thread_wait *wait = bpf_task_storage_get(&thread_waits, task, 0, 0);
	if (!wait)
		return;
	__u64 state = __sync_lock_test_and_set(&wait->state, THREAD_RUNS);
	if (state & WAIT_IS_SAMPLED)
		note_wait(NOTE_WAIT_END, task, state, wait, 0);
}

static __always_inline __u32 wait_site(struct task_struct *task, bool is_runnable)
{
	const __u64 multiplier = 0x9e3779b97f4a7c15;
	const __u64 *registers = (const __u64 *)bpf_task_pt_regs(task);
	__u64 place = is_runnable ? 0 : arch_ip(registers) * multiplier + arch_sp(registers);
	return ((place * multiplier + task->pid) * multiplier >> 32) % N_WAIT_SITES;
}

static __always_inline void begin_wait(void *context, struct task_struct *task, bool is_runnable)
{
	struct sampler_control *control = first_value(&controls);
	struct wait_paces *paces = first_value(&wait_paces);
	struct thread_wait *wait =
		bpf_task_storage_get(&thread_waits, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (!control || !paces || !wait)
		return;
	/* Now and then a thread gets its CPU back unseen. It has been running ever since. */
	if (wait->state & WAIT_IS_SAMPLED)
		note_wait(NOTE_WAIT_END, task, wait->state, wait,
			  task->se.sum_exec_runtime - wait->ran_ns);
	wait->ran_ns = task->se.sum_exec_runtime;

	__u64 now_ns = bpf_ktime_get_boot_ns() & ~(__u64)WAIT_STATE_BITS;
	struct pace *site = &paces->sites[wait_site(task, is_runnable)];
	bool is_sampled = pace_takes(site, now_ns, WAIT_WINDOW_NS, WAITS_PER_SITE) &&
			  pace_takes(&paces->cpu, now_ns, WAIT_WINDOW_NS, WAITS_PER_CPU);
	wait->stride = site->stride * paces->cpu.stride;
	wait->woken_ns = is_runnable ? now_ns : 0;
	wait->woken_flags = 0;
	if (is_sampled) {
		struct sample_cause cause = { .event = wait_event,
					      .stride = wait->stride,
					      .wait = { now_ns, task->pid,
							wait_flags(task, is_runnable) } };
		wait->epoch_ns = control->waits_since_ns;
		is_sampled = control->are_events_on &&
			     take_sample(context, &cause, true, SHARE_OF_EVENT);
	}
	wait->state = now_ns | is_sampled;
	if (!is_sampled && !control->wants_scan)
		control->wants_scan = true;
}

struct switch_arguments {
	__u64 is_preempted;
	struct task_struct *previous;
	struct task_struct *next;
};

SEC("tp_btf/sched_switch")
int profd_switch(struct switch_arguments *arguments)
{
	struct task_struct *previous = arguments->previous;
	end_wait(arguments->next);
	if (has_waits_of_interest(previous))
		begin_wait(arguments, previous,
			   (bool)arguments->is_preempted || !previous->__state);
	return 0;
}

SEC("tp_btf/sched_wakeup")
int profd_wake(struct task_struct **task)
{
	struct thread_wait *wait = bpf_task_storage_get(&thread_waits, *task, 0, 0);
	if (wait && wait->state & WAIT_IS_SAMPLED && !wait->woken_ns) {
		wait->woken_ns = bpf_ktime_get_boot_ns();
		wait->woken_flags = runnable_flags(*task);
	}
	return 0;
}
