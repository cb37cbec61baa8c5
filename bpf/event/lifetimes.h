/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* The programs that follow forks, execs and exits, and list the processes that already run. */
#pragma once

#include "core/runs.h"

/* The process's number if the daemon wants to hear of it, and else 0. */
static __always_inline __u32 followed_pid(struct task_struct *task, struct sampler_control *control)
{
	return control->follows_runs && !(task->flags & PF_KTHREAD) && is_in_scope(task)
		       ? process_id(task)
		       : 0;
}

/* A global function, so that the verifier checks it once. */
__noinline int send_run(const struct run_record *run)
{
	struct run_record *record = run ? reserve_run(sizeof(*record)) : NULL;
	if (!record)
		return false;
	*record = *run;
	submit_run(record);
	return true;
}

/* A brief process may be all that ever runs in its cgroup. */
static __always_inline void introduce_cgroup(struct task_struct *task,
					     struct sampler_control *control)
{
	__u64 id = task->cgroups->dfl_cgrp->kn->id;
	if (control->known_cgroups[id % N_KNOWN_CGROUPS] == id)
		return;
	struct run_record *record = reserve_run(sizeof(*record) + sizeof(struct section_head) +
						MAX_CGROUP_NAMES_BYTES + CGROUP_NAME_SIZE);
	if (!record)
		return;
	*record = (struct run_record){ .mark = RUN_RECORD_MARK,
				       .kind = RUN_CGROUP,
				       .task.cgroup_id = id };
	struct section_head *names = (void *)(record + 1);
	*names = (struct section_head){ SECTION_CGROUP_NAMES, 0 };
	copy_cgroup_names(task, names);
	submit_run(record);
	control->known_cgroups[id % N_KNOWN_CGROUPS] = id;
}

static __always_inline void count_lost_run(void)
{
	__u32 cpu_number = bpf_get_smp_processor_id();
	struct sampler_cpu *cpu = bpf_map_lookup_elem(&cpus, &cpu_number);
	if (cpu)
		__sync_fetch_and_add(&cpu->lost_runs, 1);
}

SEC("tp_btf/sched_process_fork")
int profd_fork(struct task_struct **tasks)
{
	struct task_struct *parent = tasks[0], *child = tasks[1];
	struct sampler_control *control = first_value(&controls);
	if (!control || child->pid != child->tgid || !followed_pid(child, control))
		return 0;
	struct run_record run;
	describe_run(child, RUN_FORK, &run);
	describe_parent(parent, &run.parent);
	introduce(parent, run.parent.pid, control);
	introduce_cgroup(child, control);
	if (!send_run(&run))
		count_lost_run();
	else if (run.parent.pid)
		control->known_runs[run.task.pid % N_KNOWN_RUNS] = tag_of(child, run.task.pid);
	return 0;
}

SEC("tp_btf/sched_process_exec")
int profd_exec(struct task_struct **task)
{
	struct sampler_control *control = first_value(&controls);
	if (!control || !followed_pid(*task, control))
		return 0;
	introduce_cgroup(*task, control);
	if (!send_command(RUN_EXEC))
		count_lost_run();
	return 0;
}

SEC("tp_btf/sched_process_exit")
int profd_exit(struct task_struct **tasks)
{
	struct task_struct *task = tasks[0];
	struct sampler_control *control = first_value(&controls);
	if (!control || task->signal->live.counter || !followed_pid(task, control))
		return 0;
	struct run_record run;
	describe_run(task, RUN_EXIT, &run);
	run.status = task->signal->group_exit_code;
	run.lacks_memory = !task->mm;
	introduce(task, run.task.pid, control);
	introduce_cgroup(task, control);
	if (!send_run(&run))
		count_lost_run();
	return 0;
}

/* One thread takes the census, so there is one of these. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct command_record) + MAX_RUN_TAIL_BYTES);
} census_scratch SEC(".maps");

/* A parent may never run again, and only a program that may sleep can read its arguments. */
SEC("iter.s/task")
int profd_census(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct command_record *record = first_value(&census_scratch);
	if (!task || !record || task->pid != task->tgid || task->flags & PF_KTHREAD || !task->mm ||
	    !is_in_scope(task))
		return 0;
	// NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): the macro covers every size
	if (BPF_CORE_READ_BITFIELD(task, in_execve))
		return 0;
	describe_run(task, RUN_SEEN, &record->run);
	describe_parent(task->real_parent, &record->run.parent);
	copy_command(task, true, record, MAX_RUN_TAIL_BYTES);
	__u64 size = *(volatile __u32 *)&record->command.size;
	if (size <= MAX_RUN_TAIL_BYTES && task->self_exec_id == record->run.exec_count)
		bpf_seq_write(context->meta->seq, record, sizeof(*record) + size);
	return 0;
}
