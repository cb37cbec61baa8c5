/* Finds the function that has entered an interpreter's compiled code, or a compiled pattern. */
#include "unwind/arch/x86_chain.h"

enum {
	MAX_HOSTED_BYTES = 1 * KIB /* of the compiled code's frame, and any that it shares */
};

static enum verdict judge(struct walk *walk, struct frame_state *caller)
{
	uint64_t end = walk->frame.sp + MAX_FRAME_BYTES;
	enum verdict verdict = chain_follow(walk, *caller, end).verdict;
	return verdict == CHAIN_NEEDS_REGISTER ? chain_follow_with_fp(walk, caller, end).verdict
					       : verdict;
}

/*
 * Above code that only pushes there is no old frame to rule out, and a tail call that cannot be
 * followed must not count against the true caller.
 */
static enum verdict judge_above_pushes(struct walk *walk, struct frame_state *caller)
{
	unsigned number = walk->snapshot->architecture->fp;
	struct stack_reader stack = { .snapshot = walk->snapshot };
	uint64_t fp;
	if (!frame_register(&walk->frame, &stack, number, &fp) ||
	    fp - walk->frame.sp < caller->sp - walk->frame.sp)
		return judge(walk, caller);
	frame_set_value(caller, number, fp);
	return chain_follow(walk, *caller, 0).verdict;
}

/* Whether the call at @slot was of a shim: it starts a page, pushes some registers and calls on. */
static bool is_call_of_shim(struct walk *walk, uint64_t slot)
{
	enum {
		PAGE_BYTES = 4 * KIB,
		MAX_SHIM_BYTES = 64
	};
	size_t word_size = walk->snapshot->architecture->word_size;
	for (size_t n = 1; n <= MAX_SAVED_WORDS; n++) {
		struct frame_state shim;
		if (slot - n * word_size < walk->frame.sp)
			return walk->frame.pc % PAGE_BYTES < MAX_SHIM_BYTES;
		if (guess_read_caller(walk, slot - n * word_size, &shim) &&
		    shim.pc % PAGE_BYTES < MAX_SHIM_BYTES &&
		    walk_locate(walk, &shim).status == REGION_ANONYMOUS)
			return true;
	}
	return false;
}

/* The shim is evidence enough, so here too no tail call counts against the caller. */
static enum verdict judge_above_shim(struct walk *walk, struct frame_state *caller)
{
	enum verdict verdict = chain_follow(walk, *caller, 0).verdict;
	return verdict == CHAIN_NEEDS_REGISTER ? chain_follow_with_fp(walk, caller, 0).verdict
					       : verdict;
}

/*
 * Whether the code of a file other than @ignored, whose return address lies below @end, may have
 * called the current frame.
 */
static bool has_caller_below(struct walk *walk, uint64_t end, const struct unwind_table *ignored)
{
	size_t word_size = walk->snapshot->architecture->word_size;
	for (uint64_t slot = walk->frame.sp; slot < end; slot += word_size) {
		struct frame_state caller;
		struct site site;
		if (guess_read_caller(walk, slot, &caller) &&
		    guess_call_before(walk, &caller, &site) >= CALL_TO_ANY &&
		    site.region->table != ignored && judge(walk, &caller) != CHAIN_BREAKS)
			return true;
	}
	return false;
}

/* The frame of the function that jumps to compiled code, had @caller in @region called it. */
static bool find_shared_frame(struct walk *walk, const struct code_region *region,
			      const struct frame_state *caller, struct frame_state *ret)
{
	const struct architecture *architecture = walk->snapshot->architecture;
	const struct jit_host *host = &region->table->jit_host;
	frame_set_caller(ret, host->jump + region->bias, 0);
	ret->is_return = false;
	struct site site = walk_locate(walk, ret);
	if (!site.entry || !rule_is_ordinary(&site.entry->rule))
		return false;
	const struct rule rule = site.entry->rule;
	ret->sp = caller->sp - rule.offset;
	if (rule.base_register != architecture->fp)
		return rule.base_register == architecture->sp;
	frame_set_value(ret, architecture->fp, ret->sp);
	uint64_t size = x86_frame_size(site.region, host->function);
	ret->sp = caller->sp - architecture->word_size - size;
	return size;
}

/*
 * Whether the current frame may end at @end, where a shared one would begin. With more room than a
 * few pushes take, an old return address in the shared frame would fit too.
 */
static bool may_end_at(struct walk *walk, uint64_t end)
{
	enum {
		MAX_PUSHED_BYTES = 32,
		ALL_REGISTERS_BYTES = 256, /* which the exit from a trace saves */
	};
	uint64_t size = end - walk->frame.sp;
	if (size <= MAX_PUSHED_BYTES || size - ALL_REGISTERS_BYTES <= MAX_PUSHED_BYTES)
		return true;
	/* A stub that compiled code has called. */
	struct frame_state caller;
	return end > walk->frame.sp &&
	       guess_read_caller(walk, end - walk->snapshot->architecture->word_size, &caller) &&
	       walk_locate(walk, &caller).status == REGION_ANONYMOUS;
}

static bool is_in(const struct code_region *region, const struct frame_state *caller,
		  uint64_t wanted)
{
	uint64_t function;
	return unwind_table_function(region->table, caller->pc - 1 - region->bias, &function) &&
	       function == wanted;
}

static bool try_matcher_below(struct walk *walk, uint64_t arguments)
{
	size_t word_size = walk->snapshot->architecture->word_size;
	for (uint64_t slot = arguments - word_size;
	     slot >= walk->frame.sp && arguments - slot <= SMALL_FRAME_BYTES; slot -= word_size) {
		struct frame_state caller;
		if (!guess_read_caller(walk, slot, &caller))
			continue;
		struct site site = walk_locate(walk, &caller);
		uint64_t matcher = site.entry ? site.region->table->pcre2_matcher : 0;
		if (matcher && is_in(site.region, &caller, matcher) &&
		    guess_call_before(walk, &caller, &site) == CALL_TO_ANY &&
		    judge(walk, &caller) == CHAIN_HOLDS) {
			walk->frame = caller;
			walk->frames[walk->n_frames - 1].is_pattern = true;
			return true;
		}
	}
	return false;
}

/* The code keeps a preserved register on its arguments, which are a variable of its caller. */
bool x86_search_for_matcher(struct walk *walk)
{
	const struct architecture *architecture = walk->snapshot->architecture;
	struct stack_reader stack = { .snapshot = walk->snapshot };
	uint64_t value;
	for (size_t i = 0; i < architecture->n_preserved; i++)
		if (frame_register(&walk->frame, &stack, architecture->preserved[i], &value) &&
		    in_one_copy(walk->snapshot, value, walk->frame.sp) &&
		    try_matcher_below(walk, value))
			return true;
	return false;
}

bool x86_search_for_host(struct walk *walk)
{
	size_t word_size = walk->snapshot->architecture->word_size;
	uint64_t sp = walk->frame.sp;
	for (uint64_t slot = sp; slot - sp < MAX_HOSTED_BYTES; slot += word_size) {
		struct frame_state caller, shared;
		if (!guess_read_caller(walk, slot, &caller))
			continue;
		struct site site = walk_locate(walk, &caller);
		struct jit_host *host = site.entry ? &site.region->table->jit_host : NULL;
		if (!host || !host->entry || host->entry == JIT_FOR_GOOD ||
		    guess_call_before(walk, &caller, &site) != CALL_TO_ANY)
			continue;
		if (host->entry == JIT_JUMPED_TO && !host->jump)
			host->jump = x86_first_dispatch(site.region, host->function);
		bool is_shared = host->jump;
		bool fits =
			is_shared ? find_shared_frame(walk, site.region, &caller, &shared) &&
					    may_end_at(walk, shared.sp)
				  : !host->function || is_in(site.region, &caller, host->function);
		const struct unwind_table *with_shim =
			host->entry == JIT_CALLED_BY_SHIM ? site.region->table : NULL;
		if (with_shim && !host->function && !is_call_of_shim(walk, slot))
			continue;
		if (!fits || (with_shim		  ? judge_above_shim
			      : host->only_pushes ? judge_above_pushes
						  : judge)(walk, &caller) != CHAIN_HOLDS)
			continue;
		/* The interpreter may have called a library that has a compiler of its own. */
		if (has_caller_below(walk, is_shared ? shared.sp : slot, with_shim))
			return false;
		walk->frame = is_shared ? shared : caller;
		return true;
	}
	return false;
}
