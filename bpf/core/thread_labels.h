/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Reads the labels that a thread has set through <profd.h>. */
#pragma once

#include "core/scratch.h"

static __always_inline void add_thread_labels(struct task_struct *task, bool is_other,
					      struct scratch *scratch)
{
	const __u64 max_size = MAX_THREAD_LABELS * sizeof(struct thread_label);
	const __u64 tag = 13, alignment = 16; /* which make it like no other use of that word */
	const struct target target = { task, is_other };
	__u64 address = arch_labels_word(target) - tag;
	struct thread_labels_head head;
	if (address % alignment || read_user(target, &head, sizeof(head), address) ||
	    head.magic != THREAD_LABELS_MAGIC || !arch_owns_labels(task, head.owner))
		return;
	struct section_head *section = begin_section(scratch, SECTION_THREAD_LABELS, max_size);
	if (!section)
		return;
	/* Stored first: Linux 6.1 loses the bounds of a value that is kept across the call. */
	__u64 size = head.n_slots * sizeof(struct thread_label);
	section->size = size;
	barrier_var(size);
	if (size <= max_size &&
	    !read_task_memory(task, is_other, section + 1, size, address + sizeof(head)))
		end_section(scratch, section);
}
