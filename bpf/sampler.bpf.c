// SPDX-License-Identifier: MIT OR GPL-2.0
/* The timer's program, and those of the other events. They copy stacks, and unwind nothing. */
#include "event/growth.h"
#include "event/hits.h"
#include "event/lifetimes.h"
#include "event/looks.h"
#include "event/wait_scan.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* Softirqs run on a stack of their own, and are work even when they interrupt the idle task. */
static __always_inline bool is_idle(struct task_struct *task, const struct tick *tick)
{
	__u64 sp = arch_sp(tick->registers);
	return task->pid == 0 && sp >= (__u64)BPF_CORE_READ(task, stack) &&
	       sp <= (__u64)bpf_task_pt_regs(task);
}

SEC("perf_event")
int profd_sample(struct tick *tick)
{
	__u32 cpu_number = bpf_get_smp_processor_id();
	struct sampler_cpu *cpu = bpf_map_lookup_elem(&cpus, &cpu_number);
	struct task_struct *task = bpf_get_current_task_btf();
	if (!cpu)
		return 0;
	cpu->n_ticks++;
	if (!is_in_scope(task))
		return 0;
	if (is_idle(task, tick)) {
		cpu->idle++;
		return 0;
	}
	struct sample_cause cause = { .weight = cpu->period_ns };
	cpu->sampled_ns += cause.weight;
	if (!take_sample(tick, &cause, arch_in_kernel(tick->registers), SHARE_OF_TIMER))
		cpu->lost_ticks++;
	return 0;
}

/*
 * The child has not run yet. Its mark outlasts its parent, which a walk up the tree would not. This
 * is attached before profd_fork(), which needs the mark.
 */
SEC("tp_btf/sched_process_fork")
int profd_inherit(struct task_struct **parent_and_child)
{
	struct task_struct *parent = parent_and_child[0], *child = parent_and_child[1];
	unsigned char *mark = child->tgid == parent->tgid ? NULL : family_mark(child);
	if (mark)
		*mark = is_wanted_process(parent);
	return 0;
}

/*
 * Where the side band cannot be bound to the scope, this tells the daemon whose events to heed. An
 * exec renames its task before it maps anything.
 */
SEC("tp_btf/task_rename")
int profd_member(struct task_struct **task)
{
	struct note_record note = { .kind = NOTE_MEMBER, .id = process_id(*task) };
	if (note.id && is_in_scope(*task))
		send_note(&note);
	return 0;
}
