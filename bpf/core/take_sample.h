/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Copies the running task's registers and live stack into this CPU's ring, for any event. */
#pragma once

#include "core/channel.h"
#include "core/scope.h"
#include "core/thread_labels.h"
#include "core/user_stack.h"
#include "runtime/dispatch.h"

enum {
	N_SCRATCHES = 4,
};

/* struct bpf_perf_event_data. A uprobe's context is its start. */
struct tick {
	__u64 registers[N_SAVED_REGISTERS];
	__u64 period;
};

struct scratch {
	struct sample_record record;
	__u64 kernel_frames[MAX_KERNEL_FRAMES];
	char cgroup_names[MAX_CGROUP_NAMES_BYTES + CGROUP_NAME_SIZE];
	struct thread_label labels[MAX_THREAD_LABELS];
	struct stack_search search;
	__u64 is_claimed;
	struct task_struct *scanned_task;
};

/* A program may interrupt or preempt another, so a CPU has several. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, N_SCRATCHES);
	__type(key, __u32);
	__type(value, struct scratch);
} scratches SEC(".maps");

/* During an exec, the saved registers and the memory belong to different programs. */
static __always_inline bool has_user_context(struct task_struct *task)
{
	if (task->flags & (PF_KTHREAD | PF_IO_WORKER | PF_EXITING) || !task->mm)
		return false;
	// NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): the macro covers every size
	return !BPF_CORE_READ_BITFIELD(task, in_execve);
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
	if (control->known_cgroups[record->task.cgroup_id % N_KNOWN_CGROUPS] !=
	    record->task.cgroup_id)
		copy_cgroup_names(task, record, scratch->cgroup_names);
	/* After the check above, so that the sample that brought the names is the earlier one. */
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
	return true;
}

static __always_inline void begin_stack_search(const struct sample_record *record,
					       struct sampler_control *control,
					       struct stack_search *search)
{
	struct stack_hint *hint = &control->hints[record->task.pid % N_STACK_HINTS];
	__u64 max_bytes = control->max_stack_bytes & -(__u64)PIECE_BYTES;
	*search = (struct stack_search){
		.entry_sp = record->entry_sp,
		.max_bytes = max_bytes < MAX_STACK_COPY_BYTES ? max_bytes : MAX_STACK_COPY_BYTES,
		.hinted_bytes = hint->pid == record->task.pid ? hint->bytes : 0,
		.hinted_own_bytes =
			hint->pid == record->task.pid ? hint->own_bytes : UNHINTED_STACK_BYTES,
	};
}

__noinline int describe_user_context(__u32 slot)
{
	struct scratch *scratch = bpf_map_lookup_elem(&scratches, &slot);
	struct sampler_control *control = first_value(&controls);
	struct task_struct *task = bpf_get_current_task_btf();
	if (!scratch || !control)
		return 0;
	struct sample_record *record = &scratch->record;
	if (!describe_registers(task, record) || !record->task.pid)
		return 0;
	record->labels_size = copy_thread_labels(task, false, scratch->labels);
	begin_stack_search(record, control, &scratch->search);
	find_stacks(task, &scratch->search, record);
	return 0;
}

/* What the daemon needs in order to name code that is interpreted, or compiled at run time. */
__noinline int describe_runtime(__u32 slot)
{
	struct scratch *scratch = bpf_map_lookup_elem(&scratches, &slot);
	if (!scratch || !(scratch->record.flags & SAMPLE_HAS_USER) || !scratch->record.task.pid)
		return 0;
	struct task_struct *task = bpf_get_current_task_btf();
	struct sample_record *record = &scratch->record;
	copy_own_pid(task, record);
	record->monotonic_offset_ns = monotonic_offset_ns(task);
	bpf_probe_read_user(record->code, sizeof(record->code), (void *)arch_ip(record->registers));
	if (slot == 0)
		walk_runtimes(task, record);
	if (record->runtime.n_frames)
		describe_scripts(task, &record->task.scripts);
	return 0;
}

static __always_inline __u32 stack_offset(const struct sample_record *record)
{
	return sizeof(*record) + 8 * record->n_kernel_frames + record->cgroup_names_size +
	       record->labels_size + runtime_walk_size(&record->runtime);
}

/* All that comes before the stacks. It is written after them, because it tells of their holes. */
static __always_inline void write_head(struct bpf_dynptr *output, struct scratch *scratch)
{
	struct sample_record *record = &scratch->record;
	__u32 names_offset = sizeof(*record) + 8 * record->n_kernel_frames;
	__u32 labels_offset = names_offset + record->cgroup_names_size;
	__u64 head_size = names_offset, names_size = record->cgroup_names_size;
	barrier_var(head_size);
	if (head_size <= __builtin_offsetof(struct scratch, cgroup_names))
		bpf_dynptr_write(output, 0, scratch, head_size, 0);
	barrier_var(names_size);
	/* On two values: the compiler folds two comparisons of one into a form that Linux 6.1
	 * cannot follow. */
	if (record->cgroup_names_size && names_size <= MAX_CGROUP_NAMES_BYTES)
		bpf_dynptr_write(output, names_offset, scratch->cgroup_names, names_size, 0);
	__u64 labels_size = record->labels_size;
	barrier_var(labels_size);
	if (record->labels_size && labels_size <= sizeof(scratch->labels))
		bpf_dynptr_write(output, labels_offset, scratch->labels, labels_size, 0);
	if (record->runtime.n_frames)
		write_runtime_walk(output, labels_offset + labels_size, &record->runtime);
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
	__u32 offset = stack_offset(record);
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
	write_head(&output, scratch);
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
	__u32 slot = claim_scratch();
	struct scratch *scratch = bpf_map_lookup_elem(&scratches, &slot);
	if (!scratch) {
		__sync_fetch_and_add(&cpu->no_scratch, 1);
		return false;
	}

	struct sample_record *record = &scratch->record;
	__builtin_memset(record, 0, sizeof(*record));
	record->cause = *cause;
	if (is_in_kernel) {
		long size = bpf_get_stack(context, scratch->kernel_frames,
					  sizeof(scratch->kernel_frames), 0);
		record->n_kernel_frames = size > 0 ? (__u64)size / 8 : 0;
	}
	describe_sample(slot);
	describe_user_context(slot);
	describe_runtime(slot);

	bool was_sent = submit_sample(slot, cpu_number, share);
	if (!was_sent)
		__sync_fetch_and_add(&cpu->ring_full, 1);
	else if (record->cgroup_names_size)
		control->known_cgroups[record->task.cgroup_id % N_KNOWN_CGROUPS] =
			record->task.cgroup_id;
	barrier();
	scratch->is_claimed = 0;
	return was_sent;
}
