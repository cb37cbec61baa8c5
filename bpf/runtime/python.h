/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * Walks CPython's frames. It needs to be told nothing of a process, so the first sample counts: a
 * thread's state is among its pthread keys, points back at the thread, and leads to a code object
 * whose type gives the version away.
 */
#pragma once

#include "abi/python_layout.h"
#include "runtime/definitions.h"

enum {
	N_KEY_WORDS = 64,

	/* As much of each as any version needs, and every version has. */
	THREAD_STATE_BYTES = 160,
	FRAME_BYTES = 80,
	CODE_BYTES = 160,
	REFERENCE_TAG = 1,
	CODE_UNIT_BYTES = 2,
};

struct python_state {
	__u32 has_thread_state;
	__u32 layout_number;
	__u64 descriptor;
	__u64 keys[N_KEY_WORDS]; /* those that are yet to be tried */
	struct python_layout layout;
	__u64 frame, cframe;
	__u64 own_interpreter, next_interpreter, next_state; /* of the search */
	__u64 code_type;
	struct seen_code code; /* of the frame at hand; its length is in code units */
	__u64 file, file_mark;
	struct fields frame_fields, code_fields;
};

static __always_inline struct python_state *python_state(struct walker *walker)
{
	return WALK_STATE(walker, struct python_state);
}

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

__noinline int python_define_code(struct walker *walker)
{
	if (!walker)
		return 0;
	const struct python_state *walk = python_state(walker);
	const struct python_layout *layout = &walk->layout;
	const struct fields *fields = &walk->code_fields;
	__u64 hash, lines = word_at(fields, layout->code.lines) + layout->head_size;
	__u64 lines_size = peek_word(walker, lines);
	struct code_source code = {
		.head = { .id = walk->code.id,
			  .first_line = int_at(fields, layout->code.first_line),
			  .lines_size =
				  lines_size < MAX_LINES_BYTES ? lines_size : MAX_LINES_BYTES },
		.lines_address = lines + 2 * sizeof(__u64), /* past the length and the hash */
	};
	code.name_address =
		find_text(walker, word_at(fields, layout->code.name), &code.head.name, &hash);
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
	__u64 bytecode = walk->code.address + layout->code.bytecode;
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
		if (!read_fields(walker, &walk->code_fields, code, CODE_BYTES) ||
		    word_at(&walk->code_fields, walk->layout.head_size - 8) != walk->code_type)
			return false;
		walk->code.address = code;
		walk->code.length = word_at(&walk->code_fields, walk->layout.head_size);
		walk->code.walk_number = walker->number;
		walk->code.id = identify_code(walker);
		*seen = walk->code;
		if (!is_known_code(walk->code.id))
			python_define_code(walker);
	}
	add_frame(walker, RUNTIME_CODE, walk->code.id, find_position(walker));
	return true;
}

/* Goes to the innermost frame of the thread state in frame_fields. */
static __always_inline void enter_state(struct walker *walker, const struct python_layout *layout)
{
	struct python_state *walk = python_state(walker);
	walk->frame = word_at(&walk->frame_fields, layout->thread.frame);
	walk->cframe = layout->cframe.previous ? walk->frame : 0;
	if (walk->cframe)
		walk->frame = follow(walker, walk->cframe, layout->cframe.frame);
}

/*
 * A thread has a state in each interpreter that it has entered, and nothing leads from one to
 * another. So all the interpreters' threads are searched, a step at a time.
 */
__noinline int python_seek_state(struct walker *walker)
{
	if (!walker)
		return false;
	struct python_state *walk = python_state(walker);
	const struct python_layout *layout = &walk->layout;
	if (!read_fields(walker, &walk->frame_fields, walk->next_state, THREAD_STATE_BYTES)) {
		__u64 interpreter = walk->next_interpreter;
		walk->next_interpreter = follow(walker, interpreter, layout->interpreter.next);
		walk->next_state =
			interpreter == walk->own_interpreter
				? 0
				: follow(walker, interpreter, layout->interpreter.threads);
		return interpreter != 0;
	}
	walk->next_state = word_at(&walk->frame_fields, PYTHON_THREAD_NEXT);
	if (word_at(&walk->frame_fields, layout->thread.id) == walk->descriptor)
		enter_state(walker, layout);
	if (walk->frame)
		add_frame(walker, RUNTIME_OTHER_INTERPRETER, 0, 0);
	return true;
}

/* The list's start has moved between releases. Failing it, the older interpreters will do. */
static __always_inline void begin_search(struct walker *walker)
{
	struct python_state *walk = python_state(walker);
	const struct python_layout *layout = &walk->layout;
	__u64 own = word_at(&walk->frame_fields, PYTHON_THREAD_INTERPRETER);
	__u64 runtime = follow(walker, own, layout->interpreter.runtime);
	__u64 newest = follow(walker, runtime, layout->interpreter.newest);
	if (newest == own || !newest ||
	    follow(walker, newest, layout->interpreter.runtime) != runtime)
		newest = follow(walker, own, layout->interpreter.next);
	walk->own_interpreter = own;
	walk->next_interpreter = newest;
	walk->next_state = 0;
}

/* Whether the would-be thread state in frame_fields has this layout. If so, the walk is ready. */
__noinline int python_try_layout(struct walker *walker, __u32 number)
{
	if (!walker)
		return false;
	struct python_state *walk = python_state(walker);
	__u64 index = number;
	barrier_var(index);
	if (index >= N_PYTHON_LAYOUTS)
		return false;
	walk->layout = python_layouts[index];
	walk->layout_number = number;
	/* Or the index is kept on the stack, where Linux 6.1 loses its bounds. */
	barrier();
	const struct python_layout *layout = &walk->layout;
	if (word_at(&walk->frame_fields, layout->thread.id) != walk->descriptor)
		return false;
	enter_state(walker, layout);

	/* The first frame may be a shim, which has no code. */
	__u64 frame = walk->frame;
	for (int i = 0; i < 2; i++, frame = follow(walker, frame, layout->frame.previous)) {
		__u64 code = follow(walker, frame, layout->frame.code) & ~REFERENCE_TAG;
		walk->code_type = follow(walker, code, layout->head_size - 8);
		if (follow(walker, walk->code_type, layout->head_size + PYTHON_TYPE_BASIC_SIZE) ==
		    layout->code.bytecode)
			return true;
	}
	return false;
}

/* Returns a key that may be a pointer, or 0 once there is none. */
__noinline __u64 python_take_key(struct walker *walker)
{
	for (int i = 0; walker && i < N_KEY_WORDS; i++) {
		__u64 *place = &python_state(walker)->keys[i], key = *place;
		if (key >> 16) {
			*place = 0;
			return key;
		}
	}
	return 0;
}

/*
 * A process may load several Pythons. So the configuration says only which layout to try first, and
 * which binary's frames are not worth walking.
 */
__noinline int python_try_key(struct walker *walker)
{
	__u64 key = python_take_key(walker);
	if (!walker || !key)
		return false;
	struct python_state *walk = python_state(walker);
	if (!read_fields(walker, &walk->frame_fields, key, THREAD_STATE_BYTES))
		return true;
	for (__u32 i = 0;
	     !python_try_layout(walker, (walker->config.layout + i) % N_PYTHON_LAYOUTS);)
		if (++i == N_PYTHON_LAYOUTS)
			return true;

	const __u64 *words = walker->config.words;
	__u64 interpreter =
		follow(walker, walk->code_type, walk->layout.head_size + PYTHON_TYPE_DESTRUCTOR);
	if (interpreter - words[CPYTHON_UNREADABLE_START] < words[CPYTHON_UNREADABLE_SIZE])
		return false;
	begin_frames(walker, walk->layout_number, interpreter);
	begin_search(walker);
	walk->file = 0;
	walk->has_thread_state = true;
	return true;
}

__noinline int python_step(struct walker *walker)
{
	if (!walker)
		return false;
	struct python_state *walk = python_state(walker);
	if (!walk->has_thread_state)
		return python_try_key(walker);
	if (!walk->frame)
		return python_seek_state(walker);
	if (!read_fields(walker, &walk->frame_fields, walk->frame, FRAME_BYTES))
		return false;
	if (is_nearly_full(walker)) {
		add_frame(walker, RUNTIME_RUN_CUT, walk->cframe, 0);
		return false;
	}
	const struct python_layout *layout = &walk->layout;
	bool ends_run = walk->frame_fields.bytes[layout->frame.entry] >= layout->frame.entry_value;
	bool is_shim = ends_run && layout->frame.entry_is_shim;
	if (!is_shim && !python_add_frame(walker))
		return false;
	if (ends_run) {
		/* Both a shim and a cframe are local variables of the evaluation function. */
		add_frame(walker, RUNTIME_RUN_END, is_shim ? walk->frame : walk->cframe, 0);
		walk->cframe = follow(walker, walk->cframe, layout->cframe.previous);
	}
	walk->frame = word_at(&walk->frame_fields, layout->frame.previous);
	return true;
}

__noinline int python_begin(struct walker *walker)
{
	if (!walker || !walker->thread_pointer)
		return false;
	struct python_state *walk = python_state(walker);
	walk->has_thread_state = false;
	walk->descriptor = arch_thread_descriptor(walker->thread_pointer);
	__u64 keys = peek_word(walker, walk->descriptor + ARCH_MUSL_KEYS_POINTER)
			     ?: walk->descriptor + ARCH_GLIBC_KEYS;
	return is_pointer(keys) && peek(walker, walk->keys, sizeof(walk->keys), keys);
}
