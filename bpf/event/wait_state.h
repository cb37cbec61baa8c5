/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* What the scheduler and the registers say of a thread that is off its CPU. */
#pragma once

#include "core/scope.h"

static __always_inline bool has_waits_of_interest(struct task_struct *task)
{
	return !(task->flags & (PF_KTHREAD | PF_EXITING)) && task->pid && is_in_scope(task);
}

/* The field is an int in some kernels, and a byte in others. */
static __always_inline bool is_on_cpu(struct task_struct *task)
{
	__u8 low_byte;
	bpf_core_read(&low_byte, sizeof(low_byte), &task->on_cpu);
	return low_byte;
}

/* The count is of the queue's throttled ancestors too, on cgroup v1 and v2 alike. */
static __always_inline __u32 runnable_flags(struct task_struct *task)
{
	struct cfs_rq *queue = NULL;
	if (bpf_core_field_exists(queue->throttle_count) && task->se.cfs_rq->throttle_count)
		return WAIT_RUNNABLE | WAIT_THROTTLED;
	return WAIT_RUNNABLE;
}

static __always_inline __u32 wait_flags(struct task_struct *task, bool is_runnable)
{
	if (is_runnable)
		return runnable_flags(task);
	// NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): the macro covers every size
	if (BPF_CORE_READ_BITFIELD(task, in_iowait))
		return WAIT_IN_IO;
	long n_polled = arch_polled_descriptors((const __u64 *)bpf_task_pt_regs(task));
	return n_polled == 0 ? WAIT_POLLS_NOTHING : n_polled == 1 ? WAIT_POLLS_ONE : 0;
}
