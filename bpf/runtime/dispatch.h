/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Adds an interpreter's frames to a sample. They are on the heap, and change at once, so it is done
 * now. */
#pragma once

#include "runtime/python.h"

const volatile bool is_native_only;

/* A CPU has one buffer for this, so only one of its programs at a time may call it. */
static __always_inline void walk_runtimes(struct task_struct *task, struct sample_record *record)
{
	__u64 thread_pointer = arch_thread_pointer(task, false);
	__u64 seed = mix(mix(task->tgid, task->group_leader->start_boottime), task->self_exec_id);
	if (is_native_only || !thread_pointer || (record->flags & SAMPLE_32_BIT) ||
	    !python_walk(arch_thread_descriptor(thread_pointer), seed))
		return;
	struct frame_buffer *buffer = first_value(&runtime_frames);
	if (buffer)
		record->runtime = buffer->walk;
}

static __always_inline void write_runtime_walk(struct bpf_dynptr *output, __u32 offset,
					       const struct runtime_walk *walk)
{
	struct frame_buffer *buffer = first_value(&runtime_frames);
	__u8 *bytes = first_value(&definitions);
	__u64 frames_size = walk->n_frames * sizeof(struct runtime_frame);
	__u64 definitions_size = walk->definitions_size;
	barrier_var(frames_size);
	if (buffer && frames_size <= sizeof(buffer->frames))
		bpf_dynptr_write(output, offset, buffer->frames, frames_size, 0);
	barrier_var(definitions_size);
	if (bytes && definitions_size <= MAX_DEFINITIONS_BYTES)
		bpf_dynptr_write(output, offset + frames_size, bytes, definitions_size, 0);
}
