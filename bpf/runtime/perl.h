/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * Walks Perl's stacks of contexts, a context a step. Perl notes no address in the native frame that
 * runs one, so the marks have none. A run begins with the main program, with a block that C runs,
 * or with a call that has no op to return to.
 */
#pragma once

#include "runtime/perl_code.h"

enum {
	PERL_MAX_STACK_BYTES = 64 << 20, /* of the thread, below its innermost catcher */
};

static __always_inline bool perl_enter_stack(struct walker *walker, __u64 address)
{
	struct perl_state *walk = perl_state(walker);
	if (!is_pointer(address) || !peek(walker, &walk->stack, sizeof(walk->stack), address))
		return false;
	walk->index = walk->stack.top;
	walk->window_start = walk->index + 1;
	return true;
}

__noinline int perl_read_context(struct walker *walker)
{
	if (!walker)
		return false;
	struct perl_state *walk = perl_state(walker);
	if (walk->index < walk->window_start) {
		__u64 n =
			walk->index < PERL_WINDOW_CONTEXTS ? walk->index + 1 : PERL_WINDOW_CONTEXTS;
		walk->window_start = walk->index + 1 - n;
		if (!peek_some(walker, walk->window, n * sizeof(walk->context),
			       sizeof(walk->window),
			       walk->stack.contexts + walk->window_start * sizeof(walk->context)))
			return false;
	}
	walk->context =
		walk->window[(__u32)(walk->index - walk->window_start) % PERL_WINDOW_CONTEXTS];
	return true;
}

static __always_inline void perl_end_run(struct walker *walker)
{
	add_frame(walker, RUNTIME_RUN_END, 0, 0);
	perl_state(walker)->is_at_entry = false;
}

static __always_inline bool perl_leave_stack(struct walker *walker)
{
	struct perl_state *walk = perl_state(walker);
	if (walk->is_at_entry)
		perl_end_run(walker);
	if (walk->stack.previous)
		return perl_enter_stack(walker, walk->stack.previous);
	if (walk->has_main) {
		perl_add_statement(walker, PERL_CODE_FILE);
		perl_end_run(walker);
	}
	return false;
}

/* What the context runs, or -1 if that is part of the frame around it, as a loop is. */
static __always_inline int perl_code_of(const struct perl_state *walk)
{
	__u8 type = walk->context.type;
	/* One that is being pushed still has the type of the last in its place. */
	bool is_call = walk->index <= walk->stack.top_call;
	switch (type & PERL_CONTEXT_MASK) {
	case PERL_CONTEXT_SORT:
		return walk->stack.type == PERL_STACK_SORT && !walk->index ? PERL_CODE_BLOCK : -1;
	case PERL_CONTEXT_DEFER:
		return PERL_CODE_BLOCK;
	case PERL_CONTEXT_SUB:
		return is_call && type & PERL_SUB_IN_PATTERN ? PERL_CODE_BLOCK : PERL_CODE_SUB;
	case PERL_CONTEXT_FORMAT:
		return is_call ? PERL_CODE_FORMAT : -1;
	case PERL_CONTEXT_EVAL:
		if (!is_call || type & PERL_EVAL_OF_BLOCK)
			return -1;
		return type & PERL_EVAL_OF_STRING ? PERL_CODE_EVAL : PERL_CODE_FILE;
	default:
		return -1;
	}
}

/* Adds the context's frame, and goes to the statement that called it. */
static __always_inline void perl_add_call(struct walker *walker, enum perl_code code)
{
	struct perl_state *walk = perl_state(walker);
	const struct perl_context *context = &walk->context;
	/* What is still being compiled has no call of the evaluation function yet. */
	walk->is_at_entry = !context->return_op && !walk->is_compiling;
	walk->is_compiling = false;
	if (code == PERL_CODE_SUB) {
		/* From here, since Linux 6.1 has no stack for one call more. */
		__u64 undefined = perl_add_sub(walker);
		if (undefined)
			perl_define_sub(walker, undefined);
	} else if (code == PERL_CODE_BLOCK || walk->statement != context->caller) {
		perl_add_statement(walker, code);
	}
	if (code == PERL_CODE_BLOCK)
		perl_end_run(walker);
	/* Before 5.36, all that is being compiled shares one statement, which has the last file. */
	walk->statement = walk->is_compiling ? walk->sub.start : context->caller;
}

__noinline int perl_step(struct walker *walker)
{
	if (!walker)
		return false;
	struct perl_state *walk = perl_state(walker);
	if (is_nearly_full(walker) || walker->n_steps >= MAX_WALK_STEPS - 1) {
		add_frame(walker, RUNTIME_RUN_CUT, 0, 0);
		return false;
	}
	if (walk->index < 0)
		return perl_leave_stack(walker);
	if (!perl_read_context(walker)) {
		walker->state.n_frames = 0;
		return false;
	}
	int code = perl_code_of(walk);
	/* A call that ends a block has no op to return to either. */
	if (walk->is_at_entry && code != PERL_CODE_BLOCK)
		perl_end_run(walker);
	if (code >= 0)
		perl_add_call(walker, code);
	walk->has_main = !walk->stack.previous &&
			 (walk->context.type & PERL_CONTEXT_MASK) == PERL_CONTEXT_BLOCK;
	walk->index--;
	return true;
}

static __always_inline __u64 perl_thread_interpreter(struct walker *walker)
{
	enum {
		BLOCK_KEYS = 32, /* glibc's, each a serial number and a value */
		KEY_BYTES = 16,
	};
	__u32 key;
	if (!peek(walker, &key, sizeof(key), walker->config.words[PERL_KEY]))
		return 0;
	__u64 descriptor = walker->descriptor;
	__u64 musl_keys = follow(walker, descriptor, ARCH_MUSL_KEYS_POINTER);
	if (musl_keys)
		return follow(walker, musl_keys, 8 * key);
	/* The list of blocks comes after the first one. */
	__u64 block = follow(walker, descriptor,
			     ARCH_GLIBC_KEYS + BLOCK_KEYS * KEY_BYTES + key / BLOCK_KEYS * 8);
	return follow(walker, block, key % BLOCK_KEYS * KEY_BYTES + 8);
}

/* A build with no threads has one interpreter, yet C may start threads that do not run it. */
static __always_inline bool perl_is_on_own_stack(struct walker *walker)
{
	__u64 catcher = peek_word(walker, walker->config.words[PERL_CATCHER]);
	return catcher - arch_sp(walker->registers) < PERL_MAX_STACK_BYTES;
}

__noinline int perl_begin(struct walker *walker)
{
	if (!walker)
		return false;
	__u64 number = walker->config.layout & ~PERL_THREADED;
	barrier_var(number);
	if (number >= N_PERL_LAYOUTS)
		return false;
	struct perl_state *walk = perl_state(walker);
	walk->layout = perl_layouts[number];
	walk->is_at_entry = walk->is_compiling = walk->has_main = false;
	__builtin_memset(walk->before_path, 0, sizeof(walk->before_path));

	__u64 stack;
	if (walker->config.layout & PERL_THREADED) {
		__u64 interpreter = perl_thread_interpreter(walker);
		stack = follow(walker, interpreter, walk->layout.stack);
		walk->statement = follow(walker, interpreter, walk->layout.statement);
	} else if (perl_is_on_own_stack(walker)) {
		stack = peek_word(walker, walker->config.words[PERL_STACK]);
		walk->statement = peek_word(walker, walker->config.words[PERL_STATEMENT]);
	} else {
		return false;
	}
	struct perl_value values;
	begin_frames(walker, walker->config.layout, walker->config.words[PERL_EVALUATOR]);
	return perl_enter_stack(walker, stack) &&
	       perl_read_value(walker, &values, walk->stack.values, PERL_TYPE_ARRAY);
}
