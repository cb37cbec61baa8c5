/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Where a sample is put together: its record, then the sections that are written one by one. */
#pragma once

#include "abi/go_labels.h"
#include "core/user_stack.h"

enum {
	N_SCRATCHES = 4,
	SCRATCH_SECTION_BYTES = 8 * 1024, /* for the largest of each kind at once */
};

/* What every sample touches lies together. */
struct scratch {
	__u64 is_claimed;
	struct task_struct *scanned_task;
	struct stack_search search;
	__u64 goroutine; /* its g, or 0 */
	__u32 names_cgroup;
	__u32 n_filled; /* bytes of @sections; the record's others are too large to be kept here */
	struct sample_record record;
	__u8 sections[SCRATCH_SECTION_BYTES];
	struct go_label_cursor go_labels;
	__u64 n_go_labels;
};

/* A program may interrupt or preempt another, so a CPU has several. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, N_SCRATCHES);
	__type(key, __u32);
	__type(value, struct scratch);
} scratches SEC(".maps");

static __always_inline void begin_record(struct scratch *scratch, const struct sample_cause *cause)
{
	__builtin_memset(&scratch->record, 0, sizeof(scratch->record));
	scratch->record.cause = *cause;
	scratch->goroutine = scratch->n_filled = scratch->names_cgroup = 0;
}

/* The head of an empty section, with room after it for the constant @max_size; or NULL. */
static __always_inline struct section_head *begin_section(struct scratch *scratch,
							  enum section_kind kind, __u64 max_size)
{
	__u64 start = scratch->n_filled;
	barrier_var(start);
	if (start > sizeof(scratch->sections) - sizeof(struct section_head) - max_size)
		return NULL;
	struct section_head *section = (void *)(scratch->sections + start);
	*section = (struct section_head){ kind, 0 };
	return section;
}

/* How much of the record it takes. An empty one is left out. */
static __always_inline __u32 section_span(const struct section_head *section)
{
	return section->size ? sizeof(*section) + section->size : 0;
}

static __always_inline void end_section(struct scratch *scratch, const struct section_head *section)
{
	__u32 span = section_span(section);
	scratch->n_filled += span;
	scratch->record.sections_size += span;
}

/* It is written after the stacks, because the record tells of their holes. */
static __always_inline void write_scratch(struct bpf_dynptr *output, struct scratch *scratch)
{
	__u64 size = sizeof(scratch->record) + scratch->n_filled;
	barrier_var(size);
	if (size <= sizeof(scratch->record) + sizeof(scratch->sections))
		bpf_dynptr_write(output, 0, &scratch->record, size, 0);
}
