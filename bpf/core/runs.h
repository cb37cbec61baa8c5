/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Tells the daemon what a process runs, while it is still there to be read. */
#pragma once

#include "abi/run_record.h"
#include "core/channel.h"
#include "core/scope.h"
#include "core/user_memory.h"

struct command_record {
	struct run_record run;
	struct run_command command;
	char arguments[];
};

static __always_inline __u32 tag_of(struct task_struct *task, __u32 pid)
{
	return run_tag(pid, task->group_leader->start_boottime, task->self_exec_id);
}

static __always_inline void describe_run(struct task_struct *task, enum run_kind kind,
					 struct run_record *ret)
{
	*ret = (struct run_record){ .mark = RUN_RECORD_MARK,
				    .kind = kind,
				    .start_ns = task->group_leader->start_boottime,
				    .exec_count = task->self_exec_id };
	describe_owner(task, &ret->task);
	ret->task.pid = ret->task.tid = process_id(task);
}

static __always_inline void describe_parent(struct task_struct *task, struct run_parent *ret)
{
	struct task_struct *leader = task->group_leader;
	ret->start_ns = leader->start_boottime;
	ret->owner = is_privileged(task) ? NO_OWNER : task->real_cred->uid.val;
	__builtin_memcpy(ret->comm, leader->comm, TASK_NAME_SIZE);
	ret->pid = is_in_scope(task) ? process_id(task) : 0;
}

static __always_inline __u64 argument_bytes(struct task_struct *task)
{
	return task->mm->arg_end - task->mm->arg_start;
}

/* @ret has room for the constant @max_size bytes of arguments. */
static __always_inline void copy_command(struct task_struct *task, bool is_other,
					 struct command_record *ret, __u64 max_size)
{
	struct run_command *command = &ret->command;
	command->file[0] = '\0';
	bpf_probe_read_kernel_str(command->file, sizeof(command->file),
				  BPF_CORE_READ(task, mm, exe_file, f_path.dentry, d_name.name));

	/* An exec leaves its path between the environment and the last word of the stack, which is
	 * beyond the reach of a title. */
	__u64 path = task->mm->env_end;
	__u64 size = -(path + sizeof(__u64)) % STACK_PAGE_BYTES;
	barrier_var(size);
	command->path_size = size;
	if (size <= sizeof(command->path))
		read_task_memory(task, is_other, command->path, size, path);

	size = argument_bytes(task);
	barrier_var(size);
	if (size > max_size)
		size = max_size;
	bool has_failed =
		read_task_memory(task, is_other, ret->arguments, size, task->mm->arg_start);
	command->size = has_failed ? 0 : size;
}

/* Room in this CPU's ring for a record of the constant @size, or NULL. */
static __always_inline void *reserve_run(__u32 size)
{
	__u32 cpu = bpf_get_smp_processor_id();
	void *ring = bpf_map_lookup_elem(&rings, &cpu);
	return ring && has_room(ring, SHARE_OF_EVENT, size) ? bpf_ringbuf_reserve(ring, size, 0)
							    : NULL;
}

static __always_inline void submit_run(struct run_record *record)
{
	__u32 cpu = bpf_get_smp_processor_id();
	void *ring = bpf_map_lookup_elem(&rings, &cpu);
	record->time_ns = bpf_ktime_get_boot_ns();
	bpf_ringbuf_submit(record, ring ? wakeup_flag(ring) : 0);
}

static __always_inline bool send_command_within(struct task_struct *task,
						const struct run_record *run, __u64 max_size)
{
	struct command_record *record = reserve_run(sizeof(*record) + max_size);
	if (!record)
		return false;
	record->run = *run;
	copy_command(task, false, record, max_size);
	submit_run(&record->run);
	return true;
}

/* Of the running task. Returns whether the ring had room. */
__noinline int send_command(__u32 kind)
{
	struct sampler_control *control = first_value(&controls);
	struct task_struct *task = bpf_get_current_task_btf();
	struct run_record run;
	describe_run(task, kind, &run);
	describe_parent(task->real_parent, &run.parent);
	__u64 size = argument_bytes(task);
	bool was_sent = size <= 256    ? send_command_within(task, &run, 256)
			: size <= 2048 ? send_command_within(task, &run, 2048)
				       : send_command_within(task, &run, MAX_RUN_TAIL_BYTES);
	if (was_sent && control)
		control->known_runs[run.task.pid % N_KNOWN_RUNS] = tag_of(task, run.task.pid);
	return was_sent;
}

/* Sends the command of the running task, whose process is @pid, unless the daemon has it. */
static __always_inline void introduce(struct task_struct *task, __u32 pid,
				      struct sampler_control *control)
{
	if (control->known_runs[pid % N_KNOWN_RUNS] == tag_of(task, pid) || !pid ||
	    !control->follows_runs || task->flags & PF_KTHREAD || !task->mm)
		return;
	// NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): the macro covers every size
	if (!BPF_CORE_READ_BITFIELD(task, in_execve))
		send_command(RUN_SEEN);
}
