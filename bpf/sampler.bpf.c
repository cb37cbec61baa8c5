// SPDX-License-Identifier: MIT OR GPL-2.0
/* At each tick, copies the registers and the live stack into this CPU's ring. It unwinds nothing.
 */
#include "task.h"
#include "user_stack.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

enum {
	USER_PRIVILEGE = 3,
	USER_32_BIT_CS = 0x23,
};

const volatile __u32 pid_namespace; /* its inode, or 0 for the first one */
const volatile __u32 only_pid;	    /* or 0 for all */

/* The start of struct bpf_perf_event_data. */
struct tick {
	__u64 registers[N_SAVED_REGISTERS];
};

struct scratch {
	struct sample_record record;
	__u64 kernel_frames[MAX_KERNEL_FRAMES];
	char cgroup_names[MAX_CGROUP_NAMES_BYTES + CGROUP_NAME_SIZE];
	struct stack_search search;
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__type(key, __u32);
	__array(
		values, struct {
			__uint(type, BPF_MAP_TYPE_RINGBUF);
			__uint(max_entries, STACK_PAGE_BYTES);
		});
} rings SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct sampler_cpu);
} cpus SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct sampler_control);
} controls SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct scratch);
} scratches SEC(".maps");

/* Softirqs run on a stack of their own, and are work even when they interrupt the idle task. */
static __always_inline bool is_idle(struct task_struct *task, const struct tick *tick)
{
	enum {
		MAX_KERNEL_STACK_BYTES = 16 * 1024
	};
	return task->pid == 0 && tick->registers[SAVED_SP] - (__u64)BPF_CORE_READ(task, stack) <
					 MAX_KERNEL_STACK_BYTES;
}

/* During an exec, the saved registers and the memory belong to different programs. */
static __always_inline bool has_user_context(struct task_struct *task)
{
	return !(task->flags & (PF_KTHREAD | PF_IO_WORKER | PF_EXITING)) && task->mm &&
	       !BPF_CORE_READ_BITFIELD_PROBED(task, in_execve);
}

/*
 * The steps below are global functions, which the verifier checks once each, and not once for each
 * way through the steps before. That keeps loading quick. They share the CPU's scratch space.
 */
static __always_inline void *first_value(void *map)
{
	__u32 key = 0;
	return bpf_map_lookup_elem(map, &key);
}

__noinline int describe_sample(void)
{
	struct scratch *scratch = first_value(&scratches);
	struct sampler_control *control = first_value(&controls);
	if (!scratch || !control)
		return 0;
	struct task_struct *task = bpf_get_current_task_btf();
	struct sample_record *record = &scratch->record;
	describe_task(task, record);
	if (control->known_cgroups[record->task.cgroup_id % N_KNOWN_CGROUPS] !=
	    record->task.cgroup_id)
		copy_cgroup_names(task, record, scratch->cgroup_names);
	/* After the check above, so that the sample that brought the names is the earlier one. */
	record->time_ns = bpf_ktime_get_boot_ns();
	return 0;
}

__noinline int describe_user_context(void)
{
	struct scratch *scratch = first_value(&scratches);
	struct sampler_control *control = first_value(&controls);
	struct task_struct *task = bpf_get_current_task_btf();
	if (!scratch || !control || !has_user_context(task))
		return 0;
	struct sample_record *record = &scratch->record;
	bpf_probe_read_kernel(record->registers, sizeof(record->registers),
			      (void *)bpf_task_pt_regs(task));
	/* The kernel's own workers within a process, such as vhost's, never enter user mode. */
	if (!record->registers[SAVED_SP] && !record->registers[SAVED_IP])
		return 0;
	record->flags |= SAMPLE_HAS_USER;
	if ((__u16)record->registers[SAVED_CS] == USER_32_BIT_CS)
		record->flags |= SAMPLE_32_BIT;
	record->entry_sp = task->mm->start_stack;
	if (!record->task.pid)
		return 0;

	struct stack_hint *hint = &control->hints[record->task.pid % N_STACK_HINTS];
	__u64 max_bytes = control->max_stack_bytes & -(__u64)PIECE_BYTES;
	scratch->search = (struct stack_search){
		.entry_sp = record->entry_sp,
		.max_bytes = max_bytes < MAX_STACK_COPY_BYTES ? max_bytes : MAX_STACK_COPY_BYTES,
		.hinted_bytes = hint->pid == record->task.pid ? hint->bytes : 0,
	};
	find_stacks(task, &scratch->search, record);
	return 0;
}

/* Returns whether the ring had room. */
__noinline int submit_sample(__u32 cpu)
{
	struct scratch *scratch = first_value(&scratches);
	void *ring = bpf_map_lookup_elem(&rings, &cpu);
	if (!scratch || !ring)
		return false;
	struct sample_record *record = &scratch->record;
	__u32 names_offset = sizeof(*record) + 8 * record->n_kernel_frames;
	__u32 stack_offset = names_offset + record->cgroup_names_size;
	__u32 size = stack_offset + record->stacks[0].size + record->stacks[1].size;

	struct bpf_dynptr output;
	if (bpf_ringbuf_reserve_dynptr(ring, size, 0, &output)) {
		bpf_ringbuf_discard_dynptr(&output, BPF_RB_NO_WAKEUP);
		return false;
	}
	copy_stack(&output, stack_offset, &record->stacks[0]);
	copy_stack(&output, stack_offset + record->stacks[0].size, &record->stacks[1]);

	__u64 head_size = names_offset, names_size = record->cgroup_names_size;
	barrier_var(head_size);
	if (head_size <= __builtin_offsetof(struct scratch, cgroup_names))
		bpf_dynptr_write(&output, 0, scratch, head_size, 0);
	barrier_var(names_size);
	/* One comparison: the compiler folds two into a form that Linux 6.1 cannot follow. */
	if (names_size <= MAX_CGROUP_NAMES_BYTES)
		bpf_dynptr_write(&output, names_offset, scratch->cgroup_names, names_size, 0);

	bool wake = bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA) >=
		    bpf_ringbuf_query(ring, BPF_RB_RING_SIZE) / 4;
	bpf_ringbuf_submit_dynptr(&output, wake ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
	return true;
}

SEC("perf_event")
int profd_sample(struct tick *tick)
{
	__u32 cpu_number = bpf_get_smp_processor_id();
	struct sampler_cpu *cpu = bpf_map_lookup_elem(&cpus, &cpu_number);
	struct scratch *scratch = first_value(&scratches);
	struct sampler_control *control = first_value(&controls);
	if (!cpu || !scratch || !control)
		return 0;

	struct task_struct *task = bpf_get_current_task_btf();
	__u32 pid =
		pid_namespace ? pid_in_namespace(task->group_leader, pid_namespace) : task->tgid;
	if (only_pid && pid != only_pid)
		return 0;
	if (is_idle(task, tick)) {
		cpu->idle++;
		return 0;
	}

	struct sample_record *record = &scratch->record;
	__builtin_memset(record, 0, sizeof(*record));
	record->period_ns = cpu->period_ns;
	record->nominal_period_ns = cpu->nominal_period_ns;
	record->task.pid = pid;
	record->task.tid = pid_namespace ? pid_in_namespace(task, pid_namespace) : task->pid;
	if ((tick->registers[SAVED_CS] & USER_PRIVILEGE) != USER_PRIVILEGE) {
		long size = bpf_get_stack(tick, scratch->kernel_frames,
					  sizeof(scratch->kernel_frames), 0);
		record->n_kernel_frames = size > 0 ? (__u64)size / 8 : 0;
	}
	describe_sample();
	describe_user_context();

	if (!submit_sample(cpu_number))
		cpu->ring_full++;
	else if (record->cgroup_names_size)
		control->known_cgroups[record->task.cgroup_id % N_KNOWN_CGROUPS] =
			record->task.cgroup_id;
	return 0;
}
