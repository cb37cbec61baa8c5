/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* The task whose memory is read, and the reading. */
#pragma once

#include "abi/file_systems.h"
#include "core/kernel_types.h"

/* Only a program that may sleep can read another task than the running one. */
struct target {
	struct task_struct *task; /* if it is another */
	bool is_other;		  /* a constant, so that each program has only its own helper */
};

#define RUNNING_TASK ((struct target){ 0 })
#define OTHER_TASK(task) ((struct target){ (task), true })

static __always_inline struct task_struct *task_of(struct target target)
{
	return target.is_other ? target.task : bpf_get_current_task_btf();
}

/* The id of @task, or of its process, as that knows itself. */
static __always_inline struct upid *innermost_id(struct task_struct *task, bool of_process)
{
	__u64 level = task->thread_pid->level;
	/* Read as a plain number, to which Linux 6.1 lets any other be added. */
	struct pid *pid = of_process ? BPF_CORE_READ(task, group_leader, thread_pid)
				     : BPF_CORE_READ(task, thread_pid);
	return (void *)pid + bpf_core_field_offset(pid->numbers) +
	       level * bpf_core_type_size(struct upid);
}

/* For bpf_find_vma(). An absent page of such a file comes from a server, which may stall. */
static long check_mapping(struct task_struct *task, struct vm_area_struct *mapping,
			  __u64 *has_server)
{
	(void)task;
	unsigned long type = mapping->vm_file->f_inode->i_sb->s_magic;
	*has_server = type == FUSE_SUPER_MAGIC || type == NFS_SUPER_MAGIC;
	return 0;
}

/* Whether a read would not stall. It is false too while another task's mappings are locked. */
static __always_inline bool may_read(struct target target, __u64 address)
{
	__u64 is_refused = target.is_other;
	if (target.is_other)
		bpf_find_vma(target.task, address, check_mapping, &is_refused, 0);
	return !is_refused;
}

/* For a size that is no constant: Linux 6.1 would lose its bounds across may_read(). */
static __always_inline long read_unchecked(struct target target, void *bytes, __u32 size,
					   __u64 address)
{
	return target.is_other
		       ? bpf_copy_from_user_task(bytes, size, (void *)address, target.task, 0)
		       : bpf_probe_read_user(bytes, size, (void *)address);
}

/* What cannot be read is zeroed. */
static __always_inline long read_user(struct target target, void *bytes, __u32 size, __u64 address)
{
	return may_read(target, address) ? read_unchecked(target, bytes, size, address)
					 : bpf_probe_read_kernel(bytes, size, NULL);
}

/* 0 if it cannot be read. */
static __always_inline __u64 user_word(struct target target, __u64 address)
{
	__u64 value;
	read_user(target, &value, sizeof(value), address);
	return value;
}

static __always_inline __u64 user_pointer(struct target target, __u64 address, bool is_32_bit)
{
	__u64 word = user_word(target, address);
	return is_32_bit ? (__u32)word : word;
}
