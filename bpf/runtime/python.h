/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Walks CPython's frames. */
#pragma once

#include "runtime/definitions.h"
#include "runtime/python_naming.h"
#include "runtime/python_thread.h"

/* Returns where the characters are, and describes those that fit. 0 for an unusual string. */
static __always_inline __u64 find_text(struct walker *walker, __u64 string,
				       struct runtime_text *text, __u64 *ret_hash)
{
	enum {
		KIND = 7,
		COMPACT = 8,
		ASCII = 16
	};
	const struct python_layout *layout = &python_state(walker)->layout;
	struct {
		__u64 length, hash, state;
	} head;
	if (!peek(walker, &head, sizeof(head), string + layout->head_size))
		return 0;
	__u32 state = head.state >> layout->string.kind_shift;
	__u64 size = head.length * (state & KIND);
	*text = (struct runtime_text){ size < MAX_TEXT_BYTES ? size : MAX_TEXT_BYTES,
				       state & KIND };
	*ret_hash = head.hash;
	if (!(state & COMPACT))
		return 0;
	return string + (state & ASCII ? layout->string.ascii_data : layout->string.wide_data);
}

/* Something of what a string says: its hash, or if no one has needed that, its end. */
__noinline __u64 python_text_mark(struct walker *walker, __u64 string)
{
	struct runtime_text text = { 0 };
	__u64 hash = 0, end[3];
	__u64 data = walker ? find_text(walker, string, &text, &hash) : 0;
	if (!data || hash != ~0ULL)
		return hash;
	peek(walker, end, sizeof(end), data + text.size - sizeof(end));
	return mix(mix(mix(text.size, end[0]), end[1]), end[2]);
}

/* New code often gets the address of freed code, and its strings those of the old strings. */
static __always_inline __u64 identify_code(struct walker *walker)
{
	struct python_state *walk = python_state(walker);
	const struct python_layout *layout = &walk->layout;
	const struct fields *code = &walk->code_fields;
	__u64 name = word_at(code, layout->code.name), file = word_at(code, layout->code.file);
	__u64 id = mix(mix(mix(walker->seed, walk->code.address), name), file);
	id = mix(mix(id, word_at(code, layout->code.lines)), word_at(code, layout->head_size));
	id = mix(id, int_at(code, layout->code.first_line));
	if (layout->code.serial)
		return mix(id, int_at(code, layout->code.serial));
	if (file != walk->file) {
		walk->file = file;
		walk->file_mark = python_text_mark(walker, file);
	}
	return mix(mix(id, walk->file_mark), python_text_mark(walker, name));
}

__noinline int python_has_type_flag(struct walker *walker, __u64 object, __u32 flag)
{
	if (!walker)
		return false;
	__u32 head_size = python_state(walker)->layout.head_size;
	__u64 type = follow(walker, object, head_size - 8);
	return (follow(walker, type, head_size + PYTHON_TYPE_FLAGS) & flag) != 0;
}

__noinline int python_define_code(struct walker *walker)
{
	if (!walker)
		return 0;
	const struct python_state *walk = python_state(walker);
	const struct python_layout *layout = &walk->layout;
	const struct fields *fields = &walk->code_fields;
	begin_definition(walker);
	if (!python_has_type_flag(walker, walk->name, PYTHON_IS_STRING) ||
	    !python_has_type_flag(walker, word_at(fields, layout->code.file), PYTHON_IS_STRING) ||
	    !python_has_type_flag(walker, word_at(fields, layout->code.lines), PYTHON_IS_BYTES))
		return 0;
	__u64 hash, lines = word_at(fields, layout->code.lines) + layout->head_size;
	__u64 lines_size = peek_word(walker, lines);
	struct code_source code = {
		.head = { .id = walk->code.id,
			  .first_line = int_at(fields, layout->code.first_line),
			  .lines_size =
				  lines_size < MAX_LINES_BYTES ? lines_size : MAX_LINES_BYTES },
		.lines_address = lines + 2 * sizeof(__u64), /* past the length and the hash */
	};
	code.name_address = find_text(walker, walk->name, &code.head.name, &hash);
	code.file_address =
		find_text(walker, word_at(fields, layout->code.file), &code.head.file, &hash);
	if (code.name_address && code.file_address)
		define_code(walker, &code);
	return 0;
}

static __always_inline __u32 find_position(struct walker *walker)
{
	const struct python_state *walk = python_state(walker);
	const struct python_layout *layout = &walk->layout;
	if (layout->frame_object_size) {
		__u32 form = layout->minor_version < 10 ? PYTHON_LINE_STARTS : PYTHON_LINE_RANGES;
		__u32 index = int_at(&walk->frame_fields, layout->frame.instruction);
		return index >> PYTHON_LINES_FORM_SHIFT ? POSITION_UNKNOWN
							: form << PYTHON_LINES_FORM_SHIFT | index;
	}
	__u64 bytecode = walk->code.address + layout->code_size;
	__u64 copy = layout->frame.copy_number
			     ? int_at(&walk->frame_fields, layout->frame.copy_number)
			     : 0;
	if (copy)
		bytecode =
			follow(walker, peek_word(walker, walk->code.address + layout->code.copies),
			       8 * (1 + copy));
	__u64 position = (word_at(&walk->frame_fields, layout->frame.instruction) - bytecode) /
			 CODE_UNIT_BYTES;
	return position < walk->code.length ? position : POSITION_UNKNOWN;
}

/* Reads the first @size bytes of a structure, or as many as fit. */
static __always_inline bool python_read_part(struct walker *walker, struct fields *fields,
					     __u64 address, __u64 size)
{
	return is_pointer(address) &&
	       peek_some(walker, fields, size < sizeof(*fields) ? size : sizeof(*fields),
			 sizeof(*fields), address);
}

/* The search for a qualified name takes steps of its own, and must leave enough for the frames. */
static __always_inline void python_begin_definition(struct walker *walker)
{
	struct python_state *walk = python_state(walker);
	walk->name = word_at(&walk->code_fields, walk->layout.code.name);
	if (!walk->layout.frame_object_size) {
		python_define_code(walker);
	} else if (walker->n_steps + N_NAMING_STEPS + MAX_RUNTIME_FRAMES < MAX_WALK_STEPS) {
		walk->phase = PYTHON_NAMING;
		walk->named_frame = walk->frame;
		walk->n_naming_steps = 0;
	}
}

static __always_inline void take_naming_step(struct walker *walker)
{
	struct python_state *walk = python_state(walker);
	__u64 name = python_seek_name(walker, walk->n_naming_steps);
	if (!name && ++walk->n_naming_steps < N_NAMING_STEPS)
		return;
	walk->name = name ?: walk->name;
	python_define_code(walker);
	walk->phase = PYTHON_WALKING;
}

/* Adds the frame in frame_fields. Returns whether it has code. */
__noinline int python_add_frame(struct walker *walker)
{
	if (!walker)
		return false;
	struct python_state *walk = python_state(walker);
	__u64 code = word_at(&walk->frame_fields, walk->layout.frame.code) & ~REFERENCE_TAG;
	struct seen_code *seen = seen_place(walker, code);
	if (has_seen(walker, seen, code)) {
		walk->code = *seen;
	} else {
		if (!python_read_part(walker, &walk->code_fields, code, walk->layout.code_size) ||
		    word_at(&walk->code_fields, walk->layout.head_size - 8) != walk->code_type)
			return false;
		walk->code.address = code;
		walk->code.length = word_at(&walk->code_fields, walk->layout.head_size);
		walk->code.walk_number = walker->number;
		walk->code.id = identify_code(walker);
		*seen = walk->code;
		if (!is_known_code(walk->code.id))
			python_begin_definition(walker);
	}
	add_frame(walker, RUNTIME_CODE, walk->code.id, find_position(walker));
	return true;
}

static __always_inline bool leave_python_frame(struct walker *walker)
{
	struct python_state *walk = python_state(walker);
	const struct python_layout *layout = &walk->layout;
	if (!python_read_part(walker, &walk->frame_fields, walk->frame, layout->frame.size))
		return false;
	if (is_nearly_full(walker)) {
		add_frame(walker, RUNTIME_RUN_CUT, walk->cframe, 0);
		return false;
	}
	bool ends_run = walk->frame_fields.bytes[layout->frame.entry] >= layout->frame.entry_value;
	bool is_shim = ends_run && layout->frame.entry_is_shim;
	if (!is_shim && !python_add_frame(walker))
		return false;
	__u64 previous = word_at(&walk->frame_fields, layout->frame.previous);
	if (layout->frame_object_size) {
		add_frame(walker, RUNTIME_RUN_END, 0, walk->frame);
	} else if (ends_run && (!is_shim || walk->has_code || previous)) {
		/*
		 * Both a shim and a cframe are local variables of the evaluation function. But from
		 * 3.15 a last shim, with no frames, lies in the thread's state.
		 */
		add_frame(walker, RUNTIME_RUN_END, is_shim ? walk->frame : walk->cframe, 0);
		walk->cframe = follow(walker, walk->cframe, layout->cframe.previous);
	}
	walk->has_code = !ends_run;
	walk->frame = previous;
	return true;
}

__noinline int python_step(struct walker *walker)
{
	if (!walker)
		return false;
	switch (python_state(walker)->phase) {
	case PYTHON_TRYING_KEYS:
		return python_try_key(walker);
	case PYTHON_TRYING_LIST:
		return python_try_listed(walker);
	case PYTHON_NAMING:
		take_naming_step(walker);
		return true;
	default:
		return python_state(walker)->frame ? leave_python_frame(walker)
						   : seek_other_state(walker);
	}
}
