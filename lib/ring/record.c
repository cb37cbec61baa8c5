#include "ring/record.h"

bool record_is_whole(const struct sample_record *record, size_t size)
{
	return size >= sizeof(*record) &&
	       size == sizeof(*record) + record->n_kernel_frames * sizeof(uint64_t) +
			       record->cgroup_names_size + record->labels_size +
			       runtime_walk_size(&record->runtime) + sample_stack_bytes(record);
}

struct kernel_stack record_kernel_stack(const struct sample_record *record)
{
	return (struct kernel_stack){ (const __u64 *)(record + 1), record->n_kernel_frames };
}

struct reader record_cgroup_names(const struct sample_record *record)
{
	return reader_over((const __u64 *)(record + 1) + record->n_kernel_frames,
			   record->cgroup_names_size);
}

struct reader record_thread_labels(const struct sample_record *record)
{
	return reader_over(record_cgroup_names(record).data + record->cgroup_names_size,
			   record->labels_size);
}

struct interpreter_stack record_interpreter_stack(const struct sample_record *record)
{
	const struct runtime_frame *frames =
		(const void *)(record_thread_labels(record).data + record->labels_size);
	return (struct interpreter_stack){ record->runtime, frames,
					   reader_over(frames + record->runtime.n_frames,
						       record->runtime.definitions_size) };
}

const struct sample_goroutine *record_goroutine(const struct sample_record *record)
{
	return &record->goroutine;
}

const uint8_t *record_stacks(const struct sample_record *record)
{
	return record_interpreter_stack(record).definitions.data + record->runtime.definitions_size;
}
