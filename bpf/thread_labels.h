/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Reads the labels that a thread has set through <profd.h>, which it points to with its GS base. */
#pragma once

#include "kernel_types.h"
#include "record.h"

/* Only a program that may sleep can read a task that @is_other than the running one. */
static __always_inline long read_task_memory(struct task_struct *task, bool is_other, void *bytes,
					     __u32 size, __u64 address)
{
	return is_other ? bpf_copy_from_user_task(bytes, size, (void *)address, task, 0)
			: bpf_probe_read_user(bytes, size, (void *)address);
}

/* Returns the size of the copy. */
static __always_inline __u32 copy_thread_labels(struct task_struct *task, bool is_other,
						struct thread_label *labels)
{
	__u64 address = task->thread.gsbase - THREAD_LABELS_TAG;
	struct thread_labels_head head;
	/* A new thread inherits the base, but not the labels. */
	if (address % THREAD_LABELS_ALIGNMENT ||
	    read_task_memory(task, is_other, &head, sizeof(head), address) ||
	    head.magic != THREAD_LABELS_MAGIC || head.thread_pointer != task->thread.fsbase)
		return 0;
	__u64 size = head.n_slots * sizeof(*labels);
	barrier_var(size);
	if (size > MAX_THREAD_LABELS * sizeof(*labels))
		return 0;
	return read_task_memory(task, is_other, labels, size, address + sizeof(head)) ? 0 : size;
}
