/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Where an interpreter's walker puts its frames and definitions, until the sample is sent. */
#pragma once

#include "abi/v8.h"
#include "core/channel.h"
#include "core/scratch.h"
#include "core/task.h"
#include "runtime/steps.h"

enum {
	MAX_TEXT_BYTES = 1024,
	MAX_LINES_BYTES = 16 * 1024,
	MAX_DEFINITIONS_BYTES = 32 * 1024, /* the most that a per-CPU value may be */
};

struct frame_buffer {
	struct section_head definitions; /* whose bytes are in a map of their own */
	struct section_head section;
	union {
		struct runtime_walk walk;
		struct v8_walk v8;
	};
	union {
		struct runtime_frame frames[MAX_RUNTIME_FRAMES];
		struct v8_frame v8_frames[MAX_RUNTIME_FRAMES];
	};
};

WALKER_MAPS(runtime_frames, struct frame_buffer);

WALKER_MAPS(definitions, __u8[MAX_DEFINITIONS_BYTES]);

/* A definition's parts, in the process's memory. */
struct code_source {
	struct code_definition head;
	__u64 name_address, file_address, lines_address;
};

static __always_inline __u64 mix(__u64 hash, __u64 value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 29;
}

static __always_inline bool is_nearly_full(const struct frame_buffer *buffer)
{
	return buffer->walk.n_frames >= MAX_RUNTIME_FRAMES - 2;
}

static __always_inline void add_frame(struct frame_buffer *buffer, enum runtime_frame_kind kind,
				      __u64 value, __u32 position)
{
	__u64 n = buffer->walk.n_frames;
	barrier_var(n);
	if (n < MAX_RUNTIME_FRAMES) {
		buffer->frames[n] = (struct runtime_frame){ value, position, kind };
		buffer->walk.n_frames = n + 1;
	}
}

static __always_inline bool is_known_code(__u64 id)
{
	struct sampler_control *control = first_value(&controls);
	return control && control->known_codes[id % N_KNOWN_CODES] == id;
}

/* Returns whether there was room for the most that it may be, and it could be read. */
static __always_inline bool copy_part(struct target target, __u8 *bytes, __u64 offset,
				      __u64 address, __u64 size, __u64 max_size)
{
	if (!may_read(target, address))
		return false;
	barrier_var(offset);
	barrier_var(size);
	return offset <= MAX_DEFINITIONS_BYTES - max_size && size <= max_size &&
	       read_unchecked(target, bytes + offset, size, address) == 0;
}

/* The lines give way when room is short, and then the next sample that has this code tries again.
 */
static __always_inline void define_code(struct target target, struct frame_buffer *buffer,
					struct code_source *code)
{
	struct sampler_control *control = first_value(&controls);
	__u8 *bytes = WALKER_VALUE(target, definitions);
	struct code_definition *head = &code->head;
	__u64 start = buffer->definitions.size, name = start + sizeof(*head);
	__u64 file = name + head->name.size, lines = file + head->file.size;
	if (!control || !bytes ||
	    !copy_part(target, bytes, name, code->name_address, head->name.size, MAX_TEXT_BYTES) ||
	    !copy_part(target, bytes, file, code->file_address, head->file.size, MAX_TEXT_BYTES))
		return;
	if (copy_part(target, bytes, lines, code->lines_address, head->lines_size, MAX_LINES_BYTES))
		control->known_codes[head->id % N_KNOWN_CODES] = head->id;
	else
		head->lines_size = 0;

	start &= MAX_DEFINITIONS_BYTES - 8;
	barrier_var(start);
	if (start > MAX_DEFINITIONS_BYTES - sizeof(*head))
		return;
	*(struct code_definition *)(bytes + start) = *head;
	buffer->definitions.size = (lines + head->lines_size + 7) & ~7;
}

static __always_inline void begin_walk(struct frame_buffer *buffer, struct runtime_walk walk)
{
	buffer->definitions = (struct section_head){ SECTION_CODE_DEFINITIONS, 0 };
	buffer->walk = walk;
}

/* Adds the walk's sections to the record, if it found frames. write_walk(target, ) brings their
 * bytes. */
static __always_inline void send_frames(struct target target, struct frame_buffer *buffer,
					struct sample_record *record, enum section_kind kind,
					__u32 n_frames)
{
	if (!n_frames)
		return;
	__u32 size = sizeof(buffer->walk) + n_frames * sizeof(*buffer->frames);
	buffer->section = (struct section_head){ kind, size };
	record->sections_size +=
		section_span(&buffer->section) + section_span(&buffer->definitions);
	describe_scripts(task_of(target), &record->task.scripts);
}

static __always_inline void write_walk(struct target target, struct bpf_dynptr *output,
				       __u32 offset)
{
	struct frame_buffer *buffer = WALKER_VALUE(target, runtime_frames);
	__u8 *bytes = WALKER_VALUE(target, definitions);
	if (!buffer || !bytes)
		return;
	__u64 size = section_span(&buffer->section);
	barrier_var(size);
	if (size <= sizeof(*buffer) - sizeof(buffer->definitions))
		bpf_dynptr_write(output, offset, &buffer->section, size, 0);
	offset += section_span(&buffer->section);
	size = buffer->definitions.size;
	barrier_var(size);
	/* On two values: the compiler folds two comparisons of one into a form that Linux 6.1
	 * cannot follow. */
	if (!buffer->definitions.size || size > MAX_DEFINITIONS_BYTES)
		return;
	bpf_dynptr_write(output, offset, &buffer->definitions, sizeof(buffer->definitions), 0);
	bpf_dynptr_write(output, offset + sizeof(buffer->definitions), bytes, size, 0);
}
