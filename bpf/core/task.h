/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Says who is running. It is read here because the process may be gone when the daemon looks. */
#pragma once

#include "abi/record.h"
#include "core/target.h"

enum {
	MAX_PID_NAMESPACE_DEPTH = 32,
	MAX_FORK_DEPTH = 8,
	MAX_CGROUP_DEPTH = 24,
	CGROUP_NAME_SIZE = 256,
	DUMPABLE_MASK = 3,
	DUMPABLE_BY_OWNER = 1,
};

/* The number that @task has in the pid namespace with inode @namespace, or 0. */
static __always_inline __u32 pid_in_namespace(struct task_struct *task, __u32 namespace)
{
	struct pid *pid = task->thread_pid;
	__u32 level = pid->level;
	char *numbers = (char *)pid + bpf_core_field_offset(pid->numbers);
	for (__u32 i = 1; i <= MAX_PID_NAMESPACE_DEPTH && i <= level; i++) {
		struct upid *number = (void *)(numbers + i * bpf_core_type_size(struct upid));
		if (BPF_CORE_READ(number, ns, ns.inum) == namespace)
			return BPF_CORE_READ(number, nr);
	}
	return 0;
}

static __always_inline void copy_own_pid(struct task_struct *task, struct sample_record *record)
{
	record->own_pid = task->tgid;
	record->pid_namespace = FIRST_PID_NAMESPACE;
	if (!task->thread_pid->level)
		return;
	struct upid *number = innermost_id(task, true);
	record->own_pid = BPF_CORE_READ(number, nr);
	record->pid_namespace = BPF_CORE_READ(number, ns, ns.inum);
}

/* A compiler stamps its jitdump with its own clock. */
static __always_inline __s64 monotonic_offset_ns(struct task_struct *task)
{
	struct time_namespace *namespace = task->nsproxy->time_ns;
	if (!bpf_core_field_exists(namespace->offsets))
		return 0;
	return namespace->offsets.monotonic.tv_sec * 1000000000 +
	       namespace->offsets.monotonic.tv_nsec;
}

static __always_inline bool is_dumpable(struct task_struct *task)
{
	if (bpf_core_field_exists(task->exec_state))
		return task->exec_state->dumpable == DUMPABLE_BY_OWNER;
	/* On exit the memory goes first, and the answer with it. */
	struct mm_struct *mm = task->mm;
	unsigned long flags = bpf_core_field_exists(mm->flags)
				      ? mm->flags
				      : ((struct mm_struct___bitmap *)mm)->flags.__mm_flags[0];
	return (flags & DUMPABLE_MASK) == DUMPABLE_BY_OWNER;
}

static __always_inline bool is_privileged(struct task_struct *task)
{
	const struct cred *cred = task->real_cred;
	return cred->uid.val != cred->euid.val || cred->gid.val != cred->egid.val ||
	       !is_dumpable(task);
}

static __always_inline void describe_owner(struct task_struct *task, struct sample_task *who)
{
	who->cgroup_id = task->cgroups->dfl_cgrp->kn->id;
	who->uid = task->real_cred->uid.val;
	who->is_privileged = is_privileged(task);
	__builtin_memcpy(who->comm, task->group_leader->comm, TASK_NAME_SIZE);
	__builtin_memcpy(who->thread, task->comm, TASK_NAME_SIZE);
}

static __always_inline void describe_task(struct task_struct *task, struct sample_record *record)
{
	record->process_start_ns = task->group_leader->start_boottime;
	record->exec_count = task->self_exec_id;
	describe_owner(task, &record->task);
}

static __always_inline void describe_scripts(struct task_struct *task, struct script_context *ret)
{
	/* A fork runs what its parent had read. An orphan's new parent has another stack. */
	struct task_struct *first = task->group_leader;
	for (int i = 0; i < MAX_FORK_DEPTH && (first->flags & PF_FORKNOEXEC); i++) {
		struct task_struct *parent = first->real_parent;
		if (parent->mm->start_stack != task->mm->start_stack)
			break;
		first = parent->group_leader;
	}
	ret->since_ns = first->start_boottime;

	struct mount *mount = (void *)BPF_CORE_READ(task, fs, root.mnt) -
			      bpf_core_field_offset(((struct mount *)0)->mnt);
	ret->root_mount = BPF_CORE_READ(mount, mnt_id);
	ret->root_inode = task->fs->root.dentry->d_inode->i_ino;
	ret->mount_namespace = task->nsproxy->mnt_ns->ns.inum;
}

static __always_inline struct kernfs_node *parent_node(struct kernfs_node *node)
{
	if (bpf_core_field_exists(node->parent))
		return BPF_CORE_READ(node, parent);
	return BPF_CORE_READ((struct kernfs_node___6_15 *)node, __parent);
}

/* @section is empty, and has room for one name past MAX_CGROUP_NAMES_BYTES. */
static __always_inline void copy_cgroup_names(struct task_struct *task,
					      struct section_head *section)
{
	/* The size lives in the section, where the verifier does not follow each value of it. */
	volatile __u32 *size = &section->size;
	__u8 *names = (__u8 *)(section + 1);
	struct kernfs_node *node = BPF_CORE_READ(task, cgroups, dfl_cgrp, kn);
	for (int depth = 0; depth < MAX_CGROUP_DEPTH && node; depth++) {
		__u64 used = *size;
		if (used >= MAX_CGROUP_NAMES_BYTES - CGROUP_NAME_SIZE)
			break;
		long length = bpf_probe_read_kernel_str(names + used, CGROUP_NAME_SIZE,
							BPF_CORE_READ(node, name));
		if (length <= 0)
			break;
		*size = used + length;
		node = parent_node(node);
	}
	__u64 used = *size & (MAX_CGROUP_NAMES_BYTES - 1);
	__builtin_memset(names + used, 0, 8);
	*size = (used + 8) & ~7;
}
