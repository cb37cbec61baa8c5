/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Copies the running task's registers and live stack into this CPU's ring, for any event. */
#pragma once

#include "core/channel.h"
#include "core/memory_size.h"
#include "core/runs.h"
#include "core/scope.h"
#include "core/thread_labels.h"
#include "runtime/dispatch.h"

/* struct bpf_perf_event_data. A uprobe's context is its start. */
struct tick {
	__u64 registers[ARCH_N_CONTEXT_REGISTERS];
	__u64 period;
};

/* During an exec, the saved registers and the memory belong to different programs. */
static __always_inline bool has_user_context(struct task_struct *task)
{
	if (task->flags & (PF_KTHREAD | PF_IO_WORKER | PF_EXITING) || !task->mm)
		return false;
	// NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): the macro covers every size
	return !BPF_CORE_READ_BITFIELD(task, in_execve);
}

/* Those of @task if it @is_other than the running one, and else those of the program's @context. */
static __always_inline void add_kernel_frames(void *context, struct task_struct *task,
					      bool is_other, struct scratch *scratch)
{
	const __u64 max_size = MAX_KERNEL_FRAMES * sizeof(__u64);
	struct section_head *section = begin_section(scratch, SECTION_KERNEL_FRAMES, max_size);
	if (!section)
		return;
	long size = is_other ? bpf_get_task_stack(task, section + 1, max_size, 0)
			     : bpf_get_stack(context, section + 1, max_size, 0);
	section->size = size > 0 ? size : 0;
	end_section(scratch, section);
}

static __always_inline void add_cgroup_names(struct task_struct *task, struct scratch *scratch)
{
	struct section_head *section = begin_section(scratch, SECTION_CGROUP_NAMES,
						     MAX_CGROUP_NAMES_BYTES + CGROUP_NAME_SIZE);
	if (!section)
		return;
	copy_cgroup_names(task, section);
	end_section(scratch, section);
	scratch->names_cgroup = true;
}

/*
 * The steps below are global functions, which the verifier checks once each, and not once for each
 * way through the steps before. That keeps loading quick. They share the scratch space at @slot.
 */
__noinline int describe_sample(__u32 slot)
{
	struct scratch *scratch = bpf_map_lookup_elem(&scratches, &slot);
	struct sampler_control *control = first_value(&controls);
	if (!scratch || !control)
		return 0;
	struct task_struct *task = bpf_get_current_task_btf();
	struct sample_record *record = &scratch->record;
	describe_task(task, record);
	identify_task(task, &record->task);
	introduce(task, record->task.pid, control);
	if (control->known_cgroups[record->task.cgroup_id % N_KNOWN_CGROUPS] !=
	    record->task.cgroup_id)
		add_cgroup_names(task, scratch);
	/* After the checks above, so that the record that brought the names is the earlier one. */
	record->time_ns = bpf_ktime_get_boot_ns();
	return 0;
}

/* Returns whether @task has a user context. */
static __always_inline bool describe_registers(struct task_struct *task,
					       struct sample_record *record)
{
	if (!has_user_context(task))
		return false;
	bpf_probe_read_kernel(record->registers, sizeof(record->registers),
			      (void *)bpf_task_pt_regs(task));
	/* The kernel's own workers within a process, such as vhost's, never enter user mode. */
	if (!arch_sp(record->registers) && !arch_ip(record->registers))
		return false;
	record->flags |= SAMPLE_HAS_USER;
	if (arch_is_32_bit(record->registers))
		record->flags |= SAMPLE_32_BIT;
	record->entry_sp = task->mm->start_stack;
	record->program_key = program_key(task->mm);
	record->resident_bytes = resident_bytes(task->mm);
	return true;
}

static __always_inline void begin_stack_search(struct task_struct *task,
					       const struct sample_record *record,
					       struct sampler_control *control,
					       struct stack_search *search)
{
	__u64 max_bytes = control->max_stack_bytes & -(__u64)PIECE_BYTES;
	*search = (struct stack_search){
		.entry_sp = record->entry_sp,
		.max_bytes = max_bytes < MAX_STACK_COPY_BYTES ? max_bytes : MAX_STACK_COPY_BYTES,
	};
	/* The child of a fork runs on the stack of the thread that forked. */
	if (task->pid != task->tgid || (task->flags & PF_FORKNOEXEC))
		search->thread_pointer = arch_thread_pointer(task, record->flags & SAMPLE_32_BIT);
}

/* Returns whether there is one, in a process that the daemon can see. */
__noinline int describe_user_context(__u32 slot)
{
	struct scratch *scratch = bpf_map_lookup_elem(&scratches, &slot);
	struct sampler_control *control = first_value(&controls);
	struct task_struct *task = bpf_get_current_task_btf();
	if (!scratch || !control)
		return false;
	struct sample_record *record = &scratch->record;
	if (!describe_registers(task, record) || !record->task.pid)
		return false;
	add_thread_labels(task, false, scratch);
	begin_stack_search(task, record, control, &scratch->search);
	return true;
}

/* What the daemon needs of code that is interpreted, compiled at run time, or switches stacks. */
__noinline int describe_runtimes(__u32 slot)
{
	struct scratch *scratch = bpf_map_lookup_elem(&scratches, &slot);
	if (!scratch)
		return 0;
	struct task_struct *task = bpf_get_current_task_btf();
	struct sample_record *record = &scratch->record;
	copy_own_pid(task, record);
	record->monotonic_offset_ns = monotonic_offset_ns(task);
	bpf_probe_read_user(record->code, sizeof(record->code), (void *)arch_ip(record->registers));
	/* A CPU has one walker, so only one of its programs may use it. */
	if (slot == 0)
		note_interpreters(RUNNING_TASK, scratch);
	return 0;
}

/* On its own, for Go's walk leaves no stack for its caller's variables. */
__noinline int describe_compiled_runtimes(__u32 slot)
{
	struct scratch *scratch = bpf_map_lookup_elem(&scratches, &slot);
	if (scratch)
		note_compiled_runtimes(RUNNING_TASK, scratch);
	return 0;
}

static long label_running_task(__u32 index, struct scratch **scratch)
{
	return take_label_step(RUNNING_TASK, *scratch, index);
}

/* Those that a runtime or a library keeps. */
__noinline int describe_labels(__u32 slot)
{
	struct scratch *scratch = bpf_map_lookup_elem(&scratches, &slot);
	if (scratch)
		bpf_loop(MAX_LABEL_STEPS, label_running_task, &scratch, 0);
	return 0;
}

__noinline int describe_stacks(__u32 slot)
{
	struct scratch *scratch = bpf_map_lookup_elem(&scratches, &slot);
	if (scratch)
		find_stacks(bpf_get_current_task_btf(), &scratch->search, &scratch->record);
	return 0;
}

/*
 * No event tells of a process that is moved into the cgroup, and an old one's files may be unread.
 * Its maps, and the way to those files, go when it exits.
 */
static __always_inline bool needs_listing_now(const struct sample_record *record)
{
	struct sampler_control *control = first_value(&controls);
	return control && control->wakes_for_newcomers && (record->flags & SAMPLE_HAS_USER) &&
	       record->task.pid && !control->known_pids[record->task.pid % N_KNOWN_PIDS];
}

/* Returns whether the ring had room. */
__noinline int submit_sample(__u32 slot, __u32 cpu, __u32 share)
{
	struct scratch *scratch = bpf_map_lookup_elem(&scratches, &slot);
	void *ring = bpf_map_lookup_elem(&rings, &cpu);
	if (!scratch || !ring)
		return false;
	struct sample_record *record = &scratch->record;
	__u32 offset = sizeof(*record) + record->sections_size;
	__u32 size = offset + sample_stack_bytes(record);
	if (!has_room(ring, share, size))
		return false;

	struct bpf_dynptr output;
	if (bpf_ringbuf_reserve_dynptr(ring, size, 0, &output)) {
		bpf_ringbuf_discard_dynptr(&output, BPF_RB_NO_WAKEUP);
		return false;
	}
	for (int i = 0; i < N_STACK_COPIES; i++) {
		copy_stack(NULL, false, &output, offset, &record->stacks[i]);
		offset += record->stacks[i].size;
	}
	write_scratch(&output, scratch);
	if (record->sections_size > scratch->n_filled)
		write_walk(RUNNING_TASK, &output, sizeof(*record) + scratch->n_filled);
	bpf_ringbuf_submit_dynptr(&output, needs_listing_now(record) ? BPF_RB_FORCE_WAKEUP
								     : wakeup_flag(ring));
	return true;
}

/* Returns its slot, or N_SCRATCHES. */
__noinline int claim_scratch(void)
{
	for (__u32 i = 0; i < N_SCRATCHES; i++) {
		__u32 slot = i;
		struct scratch *scratch = bpf_map_lookup_elem(&scratches, &slot);
		if (scratch && !__sync_lock_test_and_set(&scratch->is_claimed, 1))
			return (int)i;
	}
	return N_SCRATCHES;
}

/* @context is the program's. Returns whether the sample was sent; if not, it is counted as lost. */
static __always_inline bool take_sample(void *context, const struct sample_cause *cause,
					bool is_in_kernel, enum ring_share share)
{
	__u32 cpu_number = bpf_get_smp_processor_id();
	struct sampler_cpu *cpu = bpf_map_lookup_elem(&cpus, &cpu_number);
	struct sampler_control *control = first_value(&controls);
	if (!cpu || !control)
		return false;
	bool is_growth = share == SHARE_OF_GROWTH;
	__u32 slot = claim_scratch();
	struct scratch *scratch = bpf_map_lookup_elem(&scratches, &slot);
	if (!scratch) {
		__sync_fetch_and_add(is_growth ? &cpu->lost_growth : &cpu->no_scratch, 1);
		return false;
	}

	struct sample_record *record = &scratch->record;
	begin_record(scratch, cause);
	if (is_in_kernel)
		add_kernel_frames(context, NULL, false, scratch);
	describe_sample(slot);
	if (describe_user_context(slot)) {
		describe_compiled_runtimes(slot);
		describe_labels(slot);
		describe_runtimes(slot);
		describe_stacks(slot);
	}

	bool was_sent = submit_sample(slot, cpu_number, share);
	if (!was_sent)
		__sync_fetch_and_add(is_growth ? &cpu->lost_growth : &cpu->ring_full, 1);
	else if (scratch->names_cgroup)
		control->known_cgroups[record->task.cgroup_id % N_KNOWN_CGROUPS] =
			record->task.cgroup_id;
	barrier();
	scratch->is_claimed = 0;
	return was_sent;
}
