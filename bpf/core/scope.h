/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Which tasks may be sampled, and the numbers that they have for profd. */
#pragma once

#include "abi/family.h"
#include "core/task.h"

const volatile __u32 pid_namespace; /* its inode, or 0 for the first one */
const volatile bool only_family;
/* Its id, or 0 for all. The monitor changes it when the cgroup is made again. */
volatile __u64 only_cgroup;

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, N_POSSIBLE_PIDS / PIDS_PER_FAMILY_PAGE);
	__type(key, __u32);
	__type(value, struct family_page);
} family SEC(".maps");

enum {
	MAX_SCOPE_DEPTH = 64
};

static __always_inline __u32 process_id(struct task_struct *task)
{
	return pid_namespace ? pid_in_namespace(task->group_leader, pid_namespace) : task->tgid;
}

static __always_inline void identify_task(struct task_struct *task, struct sample_task *who)
{
	who->pid = process_id(task);
	who->tid = pid_namespace ? pid_in_namespace(task, pid_namespace) : task->pid;
}

/* NULL for a process that has no number for profd. */
static __always_inline unsigned char *family_mark(struct task_struct *task)
{
	__u32 pid = process_id(task), index = pid / PIDS_PER_FAMILY_PAGE;
	struct family_page *page = pid ? bpf_map_lookup_elem(&family, &index) : NULL;
	return page ? &page->is_member[pid % PIDS_PER_FAMILY_PAGE] : NULL;
}

static __always_inline bool is_wanted_process(struct task_struct *task)
{
	if (!only_family)
		return true;
	const unsigned char *mark = family_mark(task);
	return mark && *mark;
}

/* Every program asks this first. A timer that the kernel bound to the cgroup would stop at each
 * switch. */
static __always_inline bool is_in_scope(struct task_struct *task)
{
	__u64 wanted = only_cgroup;
	if (!wanted)
		return is_wanted_process(task);
	struct cgroup *cgroup = task->cgroups->dfl_cgrp;
	for (int depth = 0; cgroup->kn->id != wanted; depth++) {
		struct cgroup_subsys_state *parent = cgroup->self.parent;
		if (!parent || depth == MAX_SCOPE_DEPTH)
			return false;
		cgroup = parent->cgroup;
	}
	return is_wanted_process(task);
}
