/* A record from the BPF program, taken apart. */
#pragma once

#include "record.h"
#include "unwind/unwinder.h"

/* Whether the record's own sizes add up to @size. */
bool sample_is_whole(const struct sample_record *record, size_t size);

static inline const __u64 *sample_kernel_frames(const struct sample_record *record)
{
	return (const __u64 *)(record + 1);
}

static inline const char *sample_cgroup_names(const struct sample_record *record)
{
	return (const char *)(sample_kernel_frames(record) + record->n_kernel_frames);
}

static inline const struct thread_label *sample_thread_labels(const struct sample_record *record)
{
	return (const void *)(sample_cgroup_names(record) + record->cgroup_names_size);
}

static inline const struct runtime_frame *sample_runtime_frames(const struct sample_record *record)
{
	return (const void *)((const char *)sample_thread_labels(record) + record->labels_size);
}

static inline const uint8_t *sample_definitions(const struct sample_record *record)
{
	return (const void *)(sample_runtime_frames(record) + record->runtime.n_frames);
}

/* The snapshot borrows from @record, which has a user context. */
void sample_snapshot(const struct sample_record *record, struct snapshot *ret);

/* How far below the top of the thread's own stack @walk went or tried to go, after leaving another.
 */
uint64_t sample_own_stack_depth(const struct sample_record *record,
				const struct unwind_result *walk);
