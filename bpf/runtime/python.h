/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * Walks CPython's frames. It needs to be told nothing of a process, so the first sample counts: a
 * thread's state is among its pthread keys, points back at the thread, and leads to a code object
 * whose type gives the version away.
 */
#pragma once

#include "abi/python_layout.h"
#include "runtime/output.h"

enum {
	N_KEY_WORDS = 64,

	/* As much of each as any version needs, and every version has. */
	THREAD_STATE_BYTES = 160,
	FRAME_BYTES = 80,
	CODE_BYTES = 160,
	REFERENCE_TAG = 1,
	CODE_UNIT_BYTES = 2,

	N_SEEN_CODES = 64,
	MAX_SEARCH_STEPS = 512, /* through other interpreters and their threads */
};

/* A copy of a structure, in which any one-byte offset is safe. */
struct fields {
	__u8 bytes[256];
};

/* Recursion meets the same code many times. Only within one walk is its address enough. */
struct seen_code {
	__u64 address, id, n_units, walk_number;
};

struct python_walk {
	struct python_layout layout; /* the last one that fitted */
	__u32 layout_number;
	__u32 has_state; /* the answer of python_try_other_key() */
	__u64 seed;	 /* of the process's ids */
	__u64 frame, cframe;
	__u64 descriptor;
	__u64 own_interpreter, next_interpreter, next_state; /* of the search */
	__u64 code_type;
	__u64 number;
	struct seen_code code; /* of the frame at hand */
	__u64 file, file_mark;
	__u64 keys[N_KEY_WORDS];
	struct fields frame_fields, code_fields;
	struct seen_code seen[N_SEEN_CODES];
};

WALKER_MAPS(python_walks, struct python_walk);

static __always_inline bool read_fields(struct target target, struct fields *fields, __u64 address,
					__u32 size)
{
	return is_pointer(address) && read_user(target, fields, size, address) == 0;
}

static __always_inline __u64 word_at(const struct fields *fields, __u8 offset)
{
	return *(const __u64 *)(fields->bytes + (offset & 0xf8));
}

static __always_inline __u32 int_at(const struct fields *fields, __u8 offset)
{
	return *(const __u32 *)(fields->bytes + (offset & 0xfc));
}

static __always_inline __u64 follow(struct target target, __u64 object, __u32 offset)
{
	return is_pointer(object) ? user_word(target, object + offset) : 0;
}

/* Returns where the characters are, and describes those that fit. 0 for an unusual string. */
static __always_inline __u64 find_text(struct target target, const struct python_layout *layout,
				       __u64 string, struct runtime_text *text, __u64 *ret_hash)
{
	enum {
		KIND = 7,
		COMPACT = 8,
		ASCII = 16
	};
	struct {
		__u64 length, hash, state;
	} head;
	if (read_user(target, &head, sizeof(head), (string + layout->head_size)))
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
static __always_inline __u64 python_text_mark_in(struct target target, __u64 string)
{
	struct python_walk *walk = WALKER_VALUE(target, python_walks);
	struct runtime_text text = { 0 };
	__u64 hash = 0, end[3];
	__u64 data = walk ? find_text(target, &walk->layout, string, &text, &hash) : 0;
	if (!data || hash != ~0ULL)
		return hash;
	read_user(target, end, sizeof(end), (data + text.size - sizeof(end)));
	return mix(mix(mix(text.size, end[0]), end[1]), end[2]);
}

__noinline __u64 python_text_mark(__u64 string)
{
	return python_text_mark_in(RUNNING_TASK, string);
}

/* New code often gets the address of freed code, and its strings those of the old strings. */
static __always_inline __u64 identify_code(struct target target, struct python_walk *walk)
{
	const struct python_layout *layout = &walk->layout;
	const struct fields *code = &walk->code_fields;
	__u64 name = word_at(code, layout->code.name), file = word_at(code, layout->code.file);
	__u64 id = mix(mix(mix(walk->seed, walk->code.address), name), file);
	id = mix(mix(id, word_at(code, layout->code.lines)), word_at(code, layout->head_size));
	id = mix(id, int_at(code, layout->code.first_line));
	if (layout->code.serial)
		return mix(id, int_at(code, layout->code.serial));
	if (file != walk->file) {
		walk->file = file;
		walk->file_mark = STEP(target, python_text_mark, file);
	}
	return mix(mix(id, walk->file_mark), STEP(target, python_text_mark, name));
}

static __always_inline int python_define_code_in(struct target target)
{
	struct python_walk *walk = WALKER_VALUE(target, python_walks);
	struct frame_buffer *buffer = WALKER_VALUE(target, runtime_frames);
	if (!walk || !buffer)
		return 0;
	const struct python_layout *layout = &walk->layout;
	const struct fields *fields = &walk->code_fields;
	__u64 hash, lines = word_at(fields, layout->code.lines) + layout->head_size;
	__u64 lines_size = user_word(target, lines);
	struct code_source code = {
		.head = { .id = walk->code.id,
			  .first_line = int_at(fields, layout->code.first_line),
			  .lines_size =
				  lines_size < MAX_LINES_BYTES ? lines_size : MAX_LINES_BYTES },
		.lines_address = lines + 2 * sizeof(__u64), /* past the length and the hash */
	};
	code.name_address = find_text(target, layout, word_at(fields, layout->code.name),
				      &code.head.name, &hash);
	code.file_address = find_text(target, layout, word_at(fields, layout->code.file),
				      &code.head.file, &hash);
	if (code.name_address && code.file_address)
		define_code(target, buffer, &code);
	return 0;
}

__noinline int python_define_code(void)
{
	return python_define_code_in(RUNNING_TASK);
}

static __always_inline __u32 find_position(struct target target, const struct python_walk *walk)
{
	const struct python_layout *layout = &walk->layout;
	__u64 bytecode = walk->code.address + layout->code.bytecode;
	__u64 copy = layout->frame.copy_number
			     ? int_at(&walk->frame_fields, layout->frame.copy_number)
			     : 0;
	if (copy)
		bytecode =
			follow(target, user_word(target, walk->code.address + layout->code.copies),
			       8 * (1 + copy));
	__u64 position = (word_at(&walk->frame_fields, layout->frame.instruction) - bytecode) /
			 CODE_UNIT_BYTES;
	return position < walk->code.n_units ? position : POSITION_UNKNOWN;
}

/* Adds the frame in frame_fields. Returns whether it has code. */
static __always_inline int python_add_frame_in(struct target target)
{
	struct python_walk *walk = WALKER_VALUE(target, python_walks);
	struct frame_buffer *buffer = WALKER_VALUE(target, runtime_frames);
	if (!walk || !buffer)
		return false;
	__u64 code = word_at(&walk->frame_fields, walk->layout.frame.code) & ~REFERENCE_TAG;
	struct seen_code *seen = &walk->seen[mix(0, code) % N_SEEN_CODES];
	if (seen->address == code && seen->walk_number == walk->number) {
		walk->code = *seen;
	} else {
		if (!read_fields(target, &walk->code_fields, code, CODE_BYTES) ||
		    word_at(&walk->code_fields, walk->layout.head_size - 8) != walk->code_type)
			return false;
		walk->code.address = code;
		walk->code.n_units = word_at(&walk->code_fields, walk->layout.head_size);
		walk->code.walk_number = walk->number;
		walk->code.id = identify_code(target, walk);
		*seen = walk->code;
		if (!is_known_code(walk->code.id))
			STEP(target, python_define_code);
	}
	add_frame(buffer, RUNTIME_CODE, walk->code.id, find_position(target, walk));
	return true;
}

__noinline int python_add_frame(void)
{
	return python_add_frame_in(RUNNING_TASK);
}

/* Goes to the innermost frame of the thread state in frame_fields. */
static __always_inline void enter_state(struct target target, struct python_walk *walk,
					const struct python_layout *layout)
{
	walk->frame = word_at(&walk->frame_fields, layout->thread.frame);
	walk->cframe = layout->cframe.previous ? walk->frame : 0;
	if (walk->cframe)
		walk->frame = follow(target, walk->cframe, layout->cframe.frame);
}

/*
 * A thread has a state in each interpreter that it has entered, and nothing leads from one to
 * another. So all the interpreters' threads are searched, a step at a time. Returns whether it
 * ends.
 */
static __always_inline int python_seek_state_in(struct target target)
{
	struct python_walk *walk = WALKER_VALUE(target, python_walks);
	struct frame_buffer *buffer = WALKER_VALUE(target, runtime_frames);
	if (!walk || !buffer)
		return true;
	const struct python_layout *layout = &walk->layout;
	if (!read_fields(target, &walk->frame_fields, walk->next_state, THREAD_STATE_BYTES)) {
		__u64 interpreter = walk->next_interpreter;
		walk->next_interpreter = follow(target, interpreter, layout->interpreter.next);
		walk->next_state =
			interpreter == walk->own_interpreter
				? 0
				: follow(target, interpreter, layout->interpreter.threads);
		return !interpreter;
	}
	walk->next_state = word_at(&walk->frame_fields, PYTHON_THREAD_NEXT);
	if (word_at(&walk->frame_fields, layout->thread.id) == walk->descriptor)
		enter_state(target, walk, layout);
	if (walk->frame)
		add_frame(buffer, RUNTIME_OTHER_INTERPRETER, 0, 0);
	return false;
}

__noinline int python_seek_state(void)
{
	return python_seek_state_in(RUNNING_TASK);
}

/* The list's start has moved between releases. Failing it, the older interpreters will do. */
static __always_inline void begin_search(struct target target, struct python_walk *walk)
{
	const struct python_layout *layout = &walk->layout;
	__u64 own = word_at(&walk->frame_fields, PYTHON_THREAD_INTERPRETER);
	__u64 runtime = follow(target, own, layout->interpreter.runtime);
	__u64 newest = follow(target, runtime, layout->interpreter.newest);
	if (newest == own || !newest ||
	    follow(target, newest, layout->interpreter.runtime) != runtime)
		newest = follow(target, own, layout->interpreter.next);
	walk->own_interpreter = own;
	walk->next_interpreter = newest;
	walk->next_state = 0;
}

/* For bpf_loop(), so 1 ends it. */
static __always_inline long python_step(struct target target)
{
	struct python_walk *walk = WALKER_VALUE(target, python_walks);
	struct frame_buffer *buffer = WALKER_VALUE(target, runtime_frames);
	if (!walk || !buffer)
		return 1;
	if (!walk->frame)
		return STEP(target, python_seek_state) ? 1 : 0;
	if (!read_fields(target, &walk->frame_fields, walk->frame, FRAME_BYTES))
		return 1;
	if (is_nearly_full(buffer)) {
		add_frame(buffer, RUNTIME_RUN_CUT, walk->cframe, 0);
		return 1;
	}
	const struct python_layout *layout = &walk->layout;
	bool ends_run = walk->frame_fields.bytes[layout->frame.entry] >= layout->frame.entry_value;
	bool is_shim = ends_run && layout->frame.entry_is_shim;
	if (!is_shim && !STEP(target, python_add_frame))
		return 1;
	if (ends_run) {
		/* Both a shim and a cframe are local variables of the evaluation function. */
		add_frame(buffer, RUNTIME_RUN_END, is_shim ? walk->frame : walk->cframe, 0);
		walk->cframe = follow(target, walk->cframe, layout->cframe.previous);
	}
	walk->frame = word_at(&walk->frame_fields, layout->frame.previous);
	return 0;
}

LOOP_CALLBACKS(python_step)

/* Whether the would-be thread state in frame_fields has this layout. If so, the walk is ready. */
static __always_inline int python_try_layout_in(struct target target, __u32 number,
						__u64 descriptor)
{
	struct python_walk *walk = WALKER_VALUE(target, python_walks);
	__u64 index = number;
	if (!target.is_other)
		barrier_var(index);
	if (!walk || index >= N_PYTHON_LAYOUTS)
		return false;
	const struct python_layout *layout = &python_layouts[index];
	if (word_at(&walk->frame_fields, layout->thread.id) != descriptor)
		return false;
	enter_state(target, walk, layout);

	/* The first frame may be a shim, which has no code. */
	__u64 frame = walk->frame;
	for (int i = 0; i < 2; i++, frame = follow(target, frame, layout->frame.previous)) {
		__u64 code = follow(target, frame, layout->frame.code) & ~REFERENCE_TAG;
		walk->code_type = follow(target, code, layout->head_size - 8);
		if (follow(target, walk->code_type, layout->head_size + PYTHON_TYPE_BASIC_SIZE) ==
		    layout->code.bytecode) {
			walk->layout = *layout;
			walk->layout_number = number;
			return true;
		}
	}
	return false;
}

__noinline int python_try_layout(__u32 number, __u64 descriptor)
{
	return python_try_layout_in(RUNNING_TASK, number, descriptor);
}

static __always_inline int python_try_thread_state_in(struct target target, __u64 address,
						      __u64 descriptor)
{
	struct python_walk *walk = WALKER_VALUE(target, python_walks);
	if (!walk || !read_fields(target, &walk->frame_fields, address, THREAD_STATE_BYTES))
		return false;
	if (target.is_other) {
		/* By constants: inlined, an index is spilled, and Linux 6.1 loses its bounds. */
#pragma unroll
		for (__u32 i = 0; i < N_PYTHON_LAYOUTS; i++)
			if (python_try_layout_in(target, i, descriptor))
				return true;
		return false;
	}
	__u32 first = walk->layout_number;
	for (__u32 i = 0; i < N_PYTHON_LAYOUTS; i++)
		if (python_try_layout((first + i) % N_PYTHON_LAYOUTS, descriptor))
			return true;
	return false;
}

__noinline int python_try_thread_state(__u64 address, __u64 descriptor)
{
	return python_try_thread_state_in(RUNNING_TASK, address, descriptor);
}

/* For bpf_loop(): in a plain loop, the verifier would check the inlined step for each key. */
static long python_try_other_key(__u32 index, struct task_struct **task)
{
	const struct target target = OTHER_TASK(*task);
	struct python_walk *walk = WALKER_VALUE(target, python_walks);
	__u64 key = walk ? walk->keys[index % N_KEY_WORDS] : 0;
	if (!(key >> 16) || !python_try_thread_state_in(target, key, walk->descriptor))
		return 0;
	walk->has_state = true;
	return 1;
}

static __always_inline bool find_thread_state(struct target target, struct python_walk *walk,
					      __u64 descriptor)
{
	__u64 keys = user_word(target, descriptor + ARCH_MUSL_KEYS_POINTER)
			     ?: descriptor + ARCH_GLIBC_KEYS;
	if (!is_pointer(keys) || read_user(target, walk->keys, sizeof(walk->keys), keys))
		return false;
	if (target.is_other) {
		struct task_struct *task = target.task;
		walk->descriptor = descriptor;
		walk->has_state = false;
		bpf_loop(N_KEY_WORDS, python_try_other_key, &task, 0);
		return walk->has_state;
	}
	for (int i = 0; i < N_KEY_WORDS; i++)
		if (walk->keys[i] >> 16 && python_try_thread_state(walk->keys[i], descriptor))
			return true;
	return false;
}

/*
 * A process may load several Pythons. So @config says only which layout to try first, and which
 * binary's frames are not worth walking.
 */
static __always_inline int python_walk_in(struct target target, struct scratch *scratch,
					  const struct runtime_config *config)
{
	struct task_struct *task = task_of(target);
	__u64 thread_pointer = arch_thread_pointer(task, false);
	struct python_walk *walk = WALKER_VALUE(target, python_walks);
	struct frame_buffer *buffer = WALKER_VALUE(target, runtime_frames);
	if (!scratch || !thread_pointer || !walk || !buffer)
		return 0;
	if (config)
		walk->layout_number = config->layout;
	__u64 descriptor = arch_thread_descriptor(thread_pointer);
	if (!find_thread_state(target, walk, descriptor))
		return 0;
	__u64 interpreter =
		follow(target, walk->code_type, walk->layout.head_size + PYTHON_TYPE_DESTRUCTOR);
	if (config && interpreter - config->words[CPYTHON_UNREADABLE_START] <
			      config->words[CPYTHON_UNREADABLE_SIZE])
		return 0;

	begin_walk(buffer, (struct runtime_walk){ .runtime = RUNTIME_CPYTHON,
						  .layout = walk->layout_number,
						  .interpreter = interpreter });
	begin_search(target, walk);
	walk->descriptor = descriptor;
	walk->seed = mix(mix(task->tgid, task->group_leader->start_boottime), task->self_exec_id);
	walk->file = 0;
	walk->number++;
	LOOP(target, MAX_RUNTIME_FRAMES + MAX_SEARCH_STEPS, python_step);
	send_frames(target, buffer, &scratch->record, SECTION_INTERPRETER_WALK,
		    buffer->walk.n_frames);
	return 0;
}

__noinline int python_walk(struct scratch *scratch, const struct runtime_config *config)
{
	return python_walk_in(RUNNING_TASK, scratch, config);
}
