/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * Finds a thread's states in CPython. Up to 3.14 that needs nothing from the daemon, so the first
 * sample counts: a state is among the thread's pthread keys, points back at the thread, and leads
 * to a code object whose type gives the version away. Later, it is sought in the runtime's lists.
 */
#pragma once

#include "runtime/python_state.h"

enum {
	THREAD_STATE_BYTES = sizeof(struct fields), /* every version's is larger */
	CODE_UNIT_BYTES = 2,
	N_THREAD_MEMOS = 4096,
	SHORT_SEARCH_STEPS = 16,
};

/* What the lists last had for a thread. Threads may share one, so it is only a hint. */
struct thread_memo {
	__u64 state : 48;
	/*
	 * A thread with no Python frames must not cost all the lists at each sample. For a while it
	 * gets only their start, where a new state is put.
	 */
	__u64 n_short_searches : 16;
};

ONE_VALUE_MAP(python_threads, struct thread_memo[N_THREAD_MEMOS]);

static __always_inline struct thread_memo *python_find_memo(struct walker *walker)
{
	struct thread_memo *memos = first_value(&python_threads);
	return memos ? &memos[mix(walker->seed, walker->descriptor) % N_THREAD_MEMOS] : NULL;
}

/* Goes to the innermost frame of the thread state in frame_fields. */
static __always_inline void enter_state(struct walker *walker)
{
	struct python_state *walk = python_state(walker);
	walk->frame = word_at(&walk->frame_fields, walk->layout.thread.frame);
	walk->cframe = walk->layout.cframe.previous ? walk->frame : 0;
	walk->has_code = false;
	if (walk->cframe)
		walk->frame = follow(walker, walk->cframe, walk->layout.cframe.frame);
}

static __always_inline bool has_search_ended(const struct python_state *walk)
{
	return !walk->next_state && !walk->next_interpreter;
}

/* One step through the interpreters' threads. Returns whether frame_fields has one of our own. */
__noinline int python_search(struct walker *walker)
{
	if (!walker)
		return false;
	struct python_state *walk = python_state(walker);
	const struct python_layout *layout = &walk->layout;
	if (read_fields(walker, &walk->frame_fields, walk->next_state, THREAD_STATE_BYTES)) {
		walk->next_state = word_at(&walk->frame_fields, PYTHON_THREAD_NEXT);
		return word_at(&walk->frame_fields, layout->thread.id) == walker->descriptor;
	}
	__u64 interpreter = walk->next_interpreter;
	walk->next_interpreter = follow(walker, interpreter, layout->interpreter.next);
	walk->next_state = interpreter == walk->own_interpreter
				   ? 0
				   : follow(walker, interpreter, layout->interpreter.threads);
	return false;
}

/*
 * A thread has a state in each interpreter that it has entered, and nothing leads from one to
 * another. So after the first one's frames, all the other interpreters' threads are searched.
 */
static __always_inline bool seek_other_state(struct walker *walker)
{
	struct python_state *walk = python_state(walker);
	if (has_search_ended(walk))
		return false;
	if (python_search(walker))
		enter_state(walker);
	if (walk->frame)
		add_frame(walker, RUNTIME_OTHER_INTERPRETER, 0, 0);
	return true;
}

/* The list's start has moved between releases. Failing it, the older interpreters will do. */
static __always_inline __u64 find_newest_interpreter(struct walker *walker, __u64 own)
{
	const struct python_layout *layout = &python_state(walker)->layout;
	if (!layout->interpreter.newest)
		return 0;
	if (!layout->interpreter.runtime)
		return follow(walker, python_config(walker)->runtime, layout->interpreter.newest);
	__u64 runtime = follow(walker, own, layout->interpreter.runtime);
	__u64 newest = follow(walker, runtime, layout->interpreter.newest);
	if (newest == own || !newest ||
	    follow(walker, newest, layout->interpreter.runtime) != runtime)
		return follow(walker, own, layout->interpreter.next);
	return newest;
}

static __always_inline void begin_search(struct walker *walker, __u64 own_interpreter)
{
	struct python_state *walk = python_state(walker);
	walk->own_interpreter = own_interpreter;
	walk->next_interpreter = find_newest_interpreter(walker, own_interpreter);
	walk->next_state = 0;
}

static __always_inline __u64 python_basic_size(struct walker *walker, __u64 type)
{
	return follow(walker, type,
		      python_state(walker)->layout.head_size + PYTHON_TYPE_BASIC_SIZE);
}

/*
 * From 3.11 the layout may be the worker's, which must get nothing but the fields of code by it. No
 * other type has items of two bytes.
 */
static __always_inline bool leads_only_to_code(struct walker *walker)
{
	const struct python_state *walk = python_state(walker);
	const struct python_layout *layout = &walk->layout;
	__u8 last = layout->code.name > layout->code.file ? layout->code.name : layout->code.file;
	last = last > layout->code.lines ? last : layout->code.lines;
	return (layout->head_size == 16 || layout->head_size == 32) &&
	       last + sizeof(__u64) <= layout->code_size &&
	       follow(walker, walk->code_type, layout->head_size + PYTHON_TYPE_ITEM_SIZE) ==
		       CODE_UNIT_BYTES;
}

/* Whether the would-be thread state in frame_fields has the walk's layout, and frames. */
__noinline int python_try_layout(struct walker *walker)
{
	if (!walker)
		return false;
	struct python_state *walk = python_state(walker);
	const struct python_layout *layout = &walk->layout;
	if (!layout->code_size ||
	    word_at(&walk->frame_fields, layout->thread.id) != walker->descriptor)
		return false;
	enter_state(walker);
	__u64 frame = walk->frame;
	if (layout->frame_object_size &&
	    python_basic_size(walker, follow(walker, frame, layout->head_size - 8)) !=
		    layout->frame_object_size)
		return false;

	/* The first frame may be a shim, which has no code. */
	for (int i = 0; i < 2; i++, frame = follow(walker, frame, layout->frame.previous)) {
		__u64 code = follow(walker, frame, layout->frame.code) & ~REFERENCE_TAG;
		walk->code_type = follow(walker, code, layout->head_size - 8);
		if (python_basic_size(walker, walk->code_type) == layout->code_size)
			return layout->frame_object_size || leads_only_to_code(walker);
	}
	return false;
}

static __always_inline void take_configured_layout(struct walker *walker)
{
	python_state(walker)->layout = python_config(walker)->layout;
	/* Before 3.11, only our own layouts are used. */
	python_state(walker)->layout.frame_object_size = 0;
	python_state(walker)->layout_number = walker->config.layout;
}

__noinline int python_try_usual_layout(struct walker *walker, __u32 number)
{
	__u64 index = number;
	barrier_var(index);
	if (!walker || index >= N_PYTHON_LAYOUTS)
		return false;
	python_state(walker)->layout = python_layouts[index];
	python_state(walker)->layout_number = number;
	return python_try_layout(walker);
}

/* Once a layout has fitted. Returns whether the frames are worth walking. */
__noinline int python_begin_frames(struct walker *walker)
{
	if (!walker)
		return false;
	struct python_state *walk = python_state(walker);
	const struct python_config *config = python_config(walker);
	__u64 interpreter =
		follow(walker, walk->code_type, walk->layout.head_size + PYTHON_TYPE_DESTRUCTOR);
	if (interpreter - config->unreadable_start < config->unreadable_size)
		return false;
	begin_frames(walker, walk->layout_number, interpreter);
	begin_search(walker, word_at(&walk->frame_fields, PYTHON_THREAD_INTERPRETER));
	walk->file = 0;
	walk->phase = PYTHON_WALKING;
	return true;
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

/* A process may load several Pythons, so its configuration's layout is only the first to try. */
__noinline int python_try_key(struct walker *walker)
{
	__u64 key = python_take_key(walker);
	if (!walker || !key)
		return false;
	if (!read_fields(walker, &python_state(walker)->frame_fields, key, THREAD_STATE_BYTES))
		return true;
	take_configured_layout(walker);
	if (python_try_layout(walker))
		return python_begin_frames(walker);
	for (__u32 i = 0; i < N_PYTHON_LAYOUTS; i++)
		if (python_try_usual_layout(walker, i))
			return python_begin_frames(walker);
	return true;
}

static __always_inline bool begin_with_keys(struct walker *walker)
{
	struct python_state *walk = python_state(walker);
	walk->phase = PYTHON_TRYING_KEYS;
	__u64 keys = peek_word(walker, walker->descriptor + ARCH_MUSL_KEYS_POINTER)
			     ?: walker->descriptor + ARCH_GLIBC_KEYS;
	return is_pointer(keys) && peek(walker, walk->keys, sizeof(walk->keys), keys);
}

__noinline int python_try_listed(struct walker *walker)
{
	struct thread_memo *memo = walker ? python_find_memo(walker) : NULL;
	if (!memo)
		return false;
	struct python_state *walk = python_state(walker);
	__u64 state = walk->next_state;
	if (has_search_ended(walk) || walker->n_steps >= walk->max_search_steps) {
		memo->n_short_searches = walk->max_search_steps == SHORT_SEARCH_STEPS
						 ? memo->n_short_searches - !!memo->n_short_searches
						 : walker->n_steps / SHORT_SEARCH_STEPS;
		return false;
	}
	if (!python_search(walker))
		return true;
	memo->state = state;
	return !python_try_layout(walker) || python_begin_frames(walker);
}

static __always_inline bool begin_with_lists(struct walker *walker)
{
	struct python_state *walk = python_state(walker);
	const struct thread_memo *memo = python_find_memo(walker);
	if (!memo)
		return false;
	take_configured_layout(walker);
	if (read_fields(walker, &walk->frame_fields, memo->state, THREAD_STATE_BYTES) &&
	    python_try_layout(walker))
		return python_begin_frames(walker);
	walk->phase = PYTHON_TRYING_LIST;
	walk->max_search_steps = memo->n_short_searches ? SHORT_SEARCH_STEPS : MAX_WALK_STEPS - 2;
	begin_search(walker, 0);
	return true;
}

__noinline int python_begin(struct walker *walker)
{
	if (!walker || !walker->descriptor)
		return false;
	return python_config(walker)->layout.minor_version < FIRST_KEYLESS_PYTHON
		       ? begin_with_keys(walker)
		       : begin_with_lists(walker);
}
