/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Copies the pprof labels of the goroutine that go.h has found. */
#pragma once

#include "core/scratch.h"

/* A constant that the program has never read may lie in a page that is absent. */
#define UNREAD_VALUE "[unread]"

static __always_inline void read_for_labels(void *target, void *bytes, __u32 size, __u64 address)
{
	read_user(*(struct target *)target, bytes, size, address);
}

static __always_inline bool copy_go_string(struct target target, char *text, __u64 room,
					   const struct go_string *string)
{
	if (!may_read(target, string->address))
		return false;
	__u64 size = *(const volatile __u64 *)&string->size;
	barrier_var(size);
	if (size >= room)
		return false;
	text[size] = '\0';
	return !read_unchecked(target, text, size, string->address);
}

/* The place of the next one, in the section that is to be. NULL if there is no room. */
static __always_inline struct thread_label *next_go_label(struct scratch *scratch)
{
	__u64 start = scratch->n_filled + sizeof(struct section_head) +
		      scratch->n_go_labels * sizeof(struct thread_label);
	barrier_var(start);
	if (start > sizeof(scratch->sections) - sizeof(struct thread_label))
		return NULL;
	/* Or clang would add it to the pointer before the check. */
	barrier_var(start);
	return (void *)(scratch->sections + start);
}

static __always_inline void copy_go_label(struct target target, struct scratch *scratch)
{
	const struct go_label *source = &scratch->go_labels.label;
	struct thread_label *label = next_go_label(scratch);
	if (!label || !copy_go_string(target, label->key, sizeof(label->key), &source->key))
		return;
	if (!copy_go_string(target, label->value, sizeof(label->value), &source->value))
		__builtin_memcpy(label->value, UNREAD_VALUE, sizeof(UNREAD_VALUE));
	scratch->n_go_labels++;
}

/* Returns whether there is another. All that it knows is in @scratch, so the verifier sees one. */
static __always_inline bool take_go_label_step(struct target target, struct scratch *scratch,
					       __u32 index)
{
	struct go_label_cursor *cursor = &scratch->go_labels;
	if (!index) {
		scratch->n_go_labels = 0;
		return scratch->goroutine &&
		       go_labels_open(read_for_labels, &target, scratch->goroutine, cursor);
	}
	if (go_labels_step(read_for_labels, &target, cursor))
		copy_go_label(target, scratch);
	if (cursor->n_left && scratch->n_go_labels < MAX_GO_LABELS && index < MAX_GO_LABEL_STEPS)
		return true;
	struct section_head *section = begin_section(scratch, SECTION_GO_LABELS,
						     MAX_GO_LABELS * sizeof(struct thread_label));
	if (section) {
		section->size = scratch->n_go_labels * sizeof(struct thread_label);
		end_section(scratch, section);
	}
	return false;
}
