/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Sends the name, file and lines of an interpreter's code with the first sample that has it. */
#pragma once

#include "runtime/walker.h"

enum {
	MAX_TEXT_BYTES = 1024,
	MAX_LINES_BYTES = 16 * 1024,
};

/* A definition's parts, in the process's memory. */
struct code_source {
	struct code_definition head;
	__u64 name_address, file_address, scope_address, lines_address;
};

static __always_inline bool is_known_code(__u64 id)
{
	struct sampler_control *control = first_value(&controls);
	return control && control->known_codes[id % N_KNOWN_CODES] == id;
}

/* Returns whether there was room for the most that it may be, and it could be read. */
static __always_inline bool copy_part(struct walker *walker, __u64 offset, __u64 address,
				      __u64 size, __u64 max_size)
{
	if (!size)
		return true;
	__u64 source = locate(walker, address, size);
	barrier_var(offset);
	return offset <= MAX_DEFINITIONS_BYTES - max_size &&
	       read_located(walker, walker->definitions + offset, size, max_size, source);
}

/* For a TEXT_CONSTANT, @address is the word to be sent. */
static __always_inline bool copy_text(struct walker *walker, __u64 offset, __u64 address,
				      struct runtime_text text)
{
	if (text.width != TEXT_CONSTANT)
		return copy_part(walker, offset, address, text.size, MAX_TEXT_BYTES);
	barrier_var(offset);
	if (offset > MAX_DEFINITIONS_BYTES - sizeof(address))
		return false;
	*(__u64 *)(walker->definitions + offset) = address;
	return true;
}

/*
 * Before the reads that find a definition's parts. A page may be away for a moment, as while the
 * kernel moves it, and a name that lacked a part for that reason would stay for good.
 */
static __always_inline void begin_definition(struct walker *walker)
{
	walker->state.errors = 0;
}

/* The lines give way when room is short, and the next sample that has this code tries again. */
static __always_inline void define_code(struct walker *walker, struct code_source *code)
{
	struct sampler_control *control = first_value(&controls);
	struct code_definition *head = &code->head;
	__u64 start = walker->definitions_head.size, name = start + sizeof(*head);
	__u64 file = name + head->name.size, scope = file + head->file.size;
	__u64 lines = scope + head->scope.size;
	if (!control || walker->state.errors || lines > MAX_DEFINITIONS_BYTES ||
	    !copy_text(walker, name, code->name_address, head->name) ||
	    !copy_text(walker, file, code->file_address, head->file) ||
	    !copy_text(walker, scope, code->scope_address, head->scope))
		return;
	bool has_lines =
		copy_part(walker, lines, code->lines_address, head->lines_size, MAX_LINES_BYTES);
	/* A definition is not undone with its step. */
	if (walker->has_missed)
		return;
	if (has_lines)
		control->known_codes[head->id % N_KNOWN_CODES] = head->id;
	else
		head->lines_size = 0;

	start &= MAX_DEFINITIONS_BYTES - 8;
	barrier_var(start);
	if (start > MAX_DEFINITIONS_BYTES - sizeof(*head))
		return;
	*(struct code_definition *)(walker->definitions + start) = *head;
	walker->definitions_head.size = (lines + head->lines_size + 7) & ~7;
}
