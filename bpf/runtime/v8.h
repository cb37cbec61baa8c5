/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * Follows V8's frame pointers, and notes which function each frame is of. The stack holds only
 * closures, which the collector moves within milliseconds.
 */
#pragma once

#include "abi/v8.h"
#include "runtime/walker.h"

enum {
	V8_WINDOW_BYTES = STACK_PAGE_BYTES,
	V8_N_SEEN_SCRIPTS = 16,
	V8_MAX_FRAME_BYTES = 256 * 1024,
	V8_MAX_SEARCHED_WORDS = 64,
	V8_MAX_OFFSET = 0x7f,
	V8_SHARED_BYTES = 32, /* from the script to the literal's id */
};

struct v8_state {
	__u64 fp;
	__u64 search,
		search_end; /* for a frame pointer that C code has saved, and used otherwise */
	__u64 n_links;
	__u64 shared_offset, script_offset, literal_offset;
	__u64 last_function;
	struct v8_frame last;
	__u64 scripts[V8_N_SEEN_SCRIPTS]; /* only within one walk is an address enough */
	__u32 script_ids[V8_N_SEEN_SCRIPTS];
	__u64 window_start;
	__u64 window[V8_WINDOW_BYTES / 8];
};

/* One read serves several frames. */
static __always_inline __u64 v8_stack_word(struct walker *walker, struct v8_state *walk,
					   __u64 address)
{
	__u64 start = address & -(__u64)V8_WINDOW_BYTES;
	if (start != walk->window_start) {
		walk->window_start = start;
		peek(walker, walk->window, sizeof(walk->window), start);
	}
	return walk->window[address / 8 % (V8_WINDOW_BYTES / 8)];
}

static __always_inline bool v8_is_above(__u64 fp, __u64 below)
{
	return fp > below && fp - below < V8_MAX_FRAME_BYTES && fp % 8 == 0;
}

/* Sets the walk's last frame. */
static __always_inline bool v8_identify_function(struct walker *walker, struct v8_state *walk,
						 __u64 function)
{
	if (function == walk->last_function)
		return true;
	__u64 shared = peek_word(walker, function - 1 + walk->shared_offset);
	__u32 fields[V8_SHARED_BYTES / 4];
	if (!v8_is_object(shared) ||
	    !peek(walker, fields, sizeof(fields), shared - 1 + walk->script_offset))
		return false;
	__u64 script = (__u64)fields[1] << 32 | fields[0];
	__u64 seen = mix(0, script) % V8_N_SEEN_SCRIPTS;
	if (script != walk->scripts[seen] && v8_is_object(script)) {
		walk->scripts[seen] = script;
		walk->script_ids[seen] = peek_word(walker, script - 1 + V8_SCRIPT_ID) >> 32;
	}
	walk->last_function = function;
	walk->last.shared = shared;
	walk->last.identity = v8_identify(walk->script_ids[seen],
					  fields[walk->literal_offset / 4 % (V8_SHARED_BYTES / 4)]);
	return true;
}

__noinline int v8_step(struct walker *walker)
{
	if (!walker)
		return false;
	struct v8_state *walk = WALK_STATE(walker, struct v8_state);
	__u64 fp = walk->fp;
	if (!fp) {
		if (walk->n_links > 2 || walk->search >= walk->search_end)
			return false;
		fp = v8_stack_word(walker, walk, walk->search);
		walk->fp = v8_is_above(fp, walk->search) ? fp : 0;
		walk->search += 8;
		walk->n_links = 0;
		walker->state.n_frames = 0;
		return true;
	}
	__u64 function = v8_stack_word(walker, walk, fp - V8_FUNCTION_SLOT);
	if (v8_is_object(function) &&
	    v8_is_object(v8_stack_word(walker, walk, fp - V8_CONTEXT_SLOT)) &&
	    v8_identify_function(walker, walk, function)) {
		__u64 n = walker->state.n_frames;
		barrier_var(n);
		if (n >= MAX_RUNTIME_FRAMES)
			return false;
		walk->last.frame_pointer = fp;
		walker->v8_frames[n] = walk->last;
		walker->state.n_frames = n + 1;
	}
	__u64 next = v8_stack_word(walker, walk, fp);
	walk->fp = v8_is_above(next, fp) ? next : 0;
	walk->n_links++;
	return true;
}

__noinline int v8_begin(struct walker *walker)
{
	if (!walker)
		return false;
	struct v8_state *walk = WALK_STATE(walker, struct v8_state);
	const __u64 *words = walker->config.words;
	__u64 sp = arch_sp(walker->registers), fp = arch_fp(walker->registers);
	walk->fp = v8_is_above(fp, sp) ? fp : 0;
	walk->search = sp;
	walk->search_end = sp + 8ULL * V8_MAX_SEARCHED_WORDS;
	walk->n_links = walk->last_function = walk->window_start = 0;
	__builtin_memset(walk->scripts, 0, sizeof(walk->scripts));
	/* So the worker cannot have any memory read that it likes. */
	walk->shared_offset = words[V8_FUNCTION_SHARED] & V8_MAX_OFFSET;
	walk->script_offset = words[V8_SHARED_SCRIPT] & V8_MAX_OFFSET;
	walk->literal_offset = words[V8_SHARED_LITERAL_ID] - walk->script_offset;

	__u64 code[V8_CHECKED_BYTES / 8];
	bool has_code = peek(walker, code, sizeof(code),
			     arch_ip(walker->registers) & -(__u64)V8_CHECKED_BYTES);
	walker->frames_head.kind = SECTION_V8_FRAMES;
	walker->v8 = (struct v8_walk){ .leaf_check = has_code ? v8_check_code(code) : 0 };
	return true;
}
