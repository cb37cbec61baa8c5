/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * Follows V8's frame pointers, and notes which function each frame is of. The stack holds only
 * closures, which the collector moves within milliseconds.
 */
#pragma once

#include "abi/v8.h"
#include "runtime/output.h"

enum {
	V8_WINDOW_BYTES = STACK_PAGE_BYTES,
	V8_N_SEEN_SCRIPTS = 16,
	V8_MAX_FRAME_BYTES = 256 * 1024,
	V8_MAX_SEARCHED_WORDS = 64,
	V8_MAX_STEPS = 2 * MAX_RUNTIME_FRAMES,
	V8_MAX_OFFSET = 0x7f,
	V8_SHARED_BYTES = 32, /* from the script to the literal's id */
};

struct v8_walker {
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

WALKER_MAPS(v8_walkers, struct v8_walker);

/* One read serves several frames. */
static __always_inline __u64 v8_stack_word(struct target target, struct v8_walker *walker,
					   __u64 address)
{
	__u64 start = address & -(__u64)V8_WINDOW_BYTES;
	if (start != walker->window_start) {
		walker->window_start = start;
		read_user(target, walker->window, sizeof(walker->window), start);
	}
	return walker->window[address / 8 % (V8_WINDOW_BYTES / 8)];
}

static __always_inline bool v8_is_above(__u64 fp, __u64 below)
{
	return fp > below && fp - below < V8_MAX_FRAME_BYTES && fp % 8 == 0;
}

/* Sets the walker's last frame. */
static __always_inline bool v8_identify_function(struct target target, struct v8_walker *walker,
						 __u64 function)
{
	if (function == walker->last_function)
		return true;
	__u64 shared = user_word(target, function - 1 + walker->shared_offset);
	__u32 fields[V8_SHARED_BYTES / 4];
	if (!v8_is_object(shared) ||
	    read_user(target, fields, sizeof(fields), (shared - 1 + walker->script_offset)))
		return false;
	__u64 script = (__u64)fields[1] << 32 | fields[0];
	__u64 seen = mix(0, script) % V8_N_SEEN_SCRIPTS;
	if (script != walker->scripts[seen] && v8_is_object(script)) {
		walker->scripts[seen] = script;
		walker->script_ids[seen] = user_word(target, script - 1 + V8_SCRIPT_ID) >> 32;
	}
	walker->last_function = function;
	walker->last.shared = shared;
	walker->last.identity =
		v8_identify(walker->script_ids[seen],
			    fields[walker->literal_offset / 4 % (V8_SHARED_BYTES / 4)]);
	return true;
}

/* For bpf_loop(), so 1 ends it. */
static __always_inline long v8_step(struct target target)
{
	struct v8_walker *walker = WALKER_VALUE(target, v8_walkers);
	struct frame_buffer *buffer = WALKER_VALUE(target, runtime_frames);
	if (!walker || !buffer)
		return 1;
	__u64 fp = walker->fp;
	if (!fp) {
		if (walker->n_links > 2 || walker->search >= walker->search_end)
			return 1;
		fp = v8_stack_word(target, walker, walker->search);
		walker->fp = v8_is_above(fp, walker->search) ? fp : 0;
		walker->search += 8;
		walker->n_links = 0;
		buffer->v8.n_frames = 0;
		return 0;
	}
	__u64 function = v8_stack_word(target, walker, fp - V8_FUNCTION_SLOT);
	if (v8_is_object(function) &&
	    v8_is_object(v8_stack_word(target, walker, fp - V8_CONTEXT_SLOT)) &&
	    v8_identify_function(target, walker, function)) {
		__u64 n = buffer->v8.n_frames;
		barrier_var(n);
		if (n >= MAX_RUNTIME_FRAMES)
			return 1;
		walker->last.frame_pointer = fp;
		buffer->v8_frames[n] = walker->last;
		buffer->v8.n_frames = n + 1;
	}
	__u64 next = v8_stack_word(target, walker, fp);
	walker->fp = v8_is_above(next, fp) ? next : 0;
	walker->n_links++;
	return 0;
}

LOOP_CALLBACKS(v8_step)

static __always_inline int v8_walk_in(struct target target, struct scratch *scratch,
				      const struct runtime_config *config)
{
	struct v8_walker *walker = WALKER_VALUE(target, v8_walkers);
	struct frame_buffer *buffer = WALKER_VALUE(target, runtime_frames);
	/* The buffer may hold the frames of a Python that Node has loaded. */
	if (!scratch || !config || !walker || !buffer ||
	    scratch->record.sections_size > scratch->n_filled)
		return 0;
	const __u64 *registers = scratch->record.registers;
	__u64 sp = arch_sp(registers), fp = arch_fp(registers);
	walker->fp = v8_is_above(fp, sp) ? fp : 0;
	walker->search = sp;
	walker->search_end = sp + 8ULL * V8_MAX_SEARCHED_WORDS;
	walker->n_links = walker->last_function = walker->window_start = 0;
	__builtin_memset(walker->scripts, 0, sizeof(walker->scripts));
	/* So the worker cannot have any memory read that it likes. */
	walker->shared_offset = config->words[V8_FUNCTION_SHARED] & V8_MAX_OFFSET;
	walker->script_offset = config->words[V8_SHARED_SCRIPT] & V8_MAX_OFFSET;
	walker->literal_offset = config->words[V8_SHARED_LITERAL_ID] - walker->script_offset;

	__u64 code[V8_CHECKED_BYTES / 8];
	long err = read_user(target, code, sizeof(code),
			     (arch_ip(registers) & -(__u64)V8_CHECKED_BYTES));
	buffer->v8 = (struct v8_walk){ .leaf_check = err ? 0 : v8_check_code(code) };
	buffer->definitions.size = 0;
	LOOP(target, V8_MAX_STEPS, v8_step);
	send_frames(target, buffer, &scratch->record, SECTION_V8_FRAMES, buffer->v8.n_frames);
	return 0;
}

__noinline int v8_walk(struct scratch *scratch, const struct runtime_config *config)
{
	return v8_walk_in(RUNNING_TASK, scratch, config);
}
