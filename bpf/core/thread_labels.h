/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Reads the labels that a thread has set through <profd.h>. */
#pragma once

#include "abi/record.h"
#include "core/user_memory.h"

/* Returns the size of the copy. */
static __always_inline __u32 copy_thread_labels(struct task_struct *task, bool is_other,
						struct thread_label *labels)
{
	__u64 address = arch_labels_address(task);
	struct thread_labels_head head;
	/* A new thread inherits the address, but not the labels. */
	if (!address || read_task_memory(task, is_other, &head, sizeof(head), address) ||
	    head.magic != THREAD_LABELS_MAGIC ||
	    head.thread_pointer != arch_thread_pointer(task, false))
		return 0;
	__u64 size = head.n_slots * sizeof(*labels);
	barrier_var(size);
	if (size > MAX_THREAD_LABELS * sizeof(*labels))
		return 0;
	return read_task_memory(task, is_other, labels, size, address + sizeof(head)) ? 0 : size;
}
