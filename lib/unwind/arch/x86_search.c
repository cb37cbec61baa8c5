/*
 * Finds a caller among the words of a frame, where no rule and no frame pointer leads to it. A call
 * pushes its return address, so the place of that gives the caller's stack pointer. Frames hold old
 * return addresses too, so a word is taken only if nothing speaks for another.
 */
#include "unwind/arch/x86_chain.h"

enum {
	MAX_WORDS_TO_ROOT = 24,
	CALL_ALIGNMENT = 16,
};

/* A register that calls preserve cannot be left over from a function that has returned. */
static bool is_pointed_into(struct walk *walk, uint64_t low, uint64_t high)
{
	const struct architecture *architecture = walk->snapshot->architecture;
	struct stack_reader stack = { .snapshot = walk->snapshot };
	uint64_t value;
	for (size_t i = 0; i < architecture->n_preserved; i++)
		if (frame_register(&walk->frame, &stack, architecture->preserved[i], &value) &&
		    value >= low && value < high)
			return true;
	return false;
}

/* Whether the frames up to the rival may be old ones, and the rival the true caller. */
static bool has_rival(struct walk *walk, uint64_t slot, enum call_kind call,
		      const struct chain *chain)
{
	enum {
		START_UP_FRAMES = 2 /* above the one that calls main(), or a thread's function */
	};
	return chain->rival_slot && chain->frames_after_rival > START_UP_FRAMES &&
	       slot != walk->frame.sp && call != CALL_TO_MIDDLE &&
	       !is_pointed_into(walk, slot, chain->rival_slot);
}

bool x86_search_for_return(struct walk *walk)
{
	size_t word_size = walk->snapshot->architecture->word_size;
	uint64_t end = walk->frame.sp + MAX_FRAME_BYTES, limit = end, compiled_slot = 0;
	for (uint64_t slot = walk->frame.sp; slot < limit; slot += word_size) {
		struct frame_state caller;
		struct site site;
		if (!guess_read_caller(walk, slot, &caller))
			continue;
		enum call_kind call = guess_call_before(walk, &caller, &site);
		/*
		 * This may be a caller that we cannot verify. Where no call could have put it, it
		 * is one only in code so simple that it does not align its stack.
		 */
		if (call == CALL_NONE && site_is_unverifiable(&site)) {
			if (caller.sp % CALL_ALIGNMENT == 0)
				return false;
			compiled_slot = slot;
		}
		if (call == CALL_NONE)
			continue;

		struct chain chain = chain_follow(walk, caller, end);
		if (chain.verdict == CHAIN_NEEDS_REGISTER)
			chain = chain_follow_with_fp(walk, &caller, end);
		if (chain.verdict == CHAIN_BREAKS) {
			limit = MIN(limit, chain.wrong_call_slot ?: limit);
			continue;
		}
		if (chain.verdict != CHAIN_HOLDS || call == CALL_TO_COVERED ||
		    slot - compiled_slot < SMALL_FRAME_BYTES || has_rival(walk, slot, call, &chain))
			return false;
		walk->frame = caller;
		return true;
	}
	return false;
}

bool x86_search_finds_owner(struct walk *walk, uint64_t fp)
{
	const struct architecture *architecture = walk->snapshot->architecture;
	uint64_t end = MIN(fp, walk->frame.sp + MAX_FRAME_BYTES);
	for (uint64_t slot = walk->frame.sp; slot < end; slot += architecture->word_size) {
		struct frame_state caller;
		struct site site;
		if (!guess_read_caller(walk, slot, &caller) ||
		    guess_call_before(walk, &caller, &site) < CALL_TO_ANY)
			continue;
		frame_set_value(&caller, architecture->fp, fp);
		struct chain chain = chain_follow(walk, caller, end);
		if (chain.verdict != CHAIN_BREAKS && chain.uses_given_fp)
			return true;
	}
	return false;
}

/* The frame ends where its prologue says, or else where a call of this very function returns. */
bool x86_search_for_frame(struct walk *walk, const struct site *own)
{
	size_t word_size = walk->snapshot->architecture->word_size;
	const struct rule rule = own->entry->rule;
	uint64_t function, bias = own->region->bias, sp = walk->frame.sp;
	if (!rule_is_ordinary(&rule) ||
	    !unwind_table_function(own->region->table, walk->frame.pc - 1 - bias, &function))
		return false;
	uint64_t size = x86_frame_size(own->region, function);
	for (uint64_t slot = sp + size; slot - sp - size < MAX_FRAME_BYTES; slot += word_size) {
		struct frame_state caller;
		struct site site;
		enum call_kind call = guess_read_caller(walk, slot, &caller)
					      ? guess_call_before(walk, &caller, &site)
					      : CALL_NONE;
		if ((call != CALL_NONE && size && slot == sp + size) ||
		    (call == CALL_TO_COVERED &&
		     chain_may_have_called(&caller, site.region, function + bias)))
			return step_to_cfa(&walk->frame, &walk->stack, caller.sp, &rule);
	}
	return false;
}

/* Assembly may leave the frame pointer as its caller set it. V8's, which calls its like, does not.
 */
static bool try_frame_pointer(struct walk *walk)
{
	const struct rule rule = walk->snapshot->architecture->frame_pointer;
	struct frame_state caller;
	bool is_compiled;
	if (!guess_caller(walk, &rule, EVIDENCE_FRAME_POINTER, &caller, &is_compiled))
		return false;
	struct site site = walk_locate(walk, &caller);
	if (site.entry && !(site.entry->rule.flags & RULE_BEYOND_TRACKER) &&
	    x86_search_finds_owner(walk, caller.sp - rule.offset))
		return false;
	walk->frame = caller;
	return true;
}

/* Start-up code calls functions that never return, so their instructions tell nothing. */
static bool try_root_above(struct walk *walk)
{
	size_t word_size = walk->snapshot->architecture->word_size;
	for (size_t n = 1; n <= MAX_WORDS_TO_ROOT; n++) {
		struct frame_state caller;
		struct site site;
		frame_set_caller(&caller, 0, walk->frame.sp + n * word_size);
		if (!stack_read(&walk->stack, caller.sp - word_size, &caller.pc))
			return false;
		if (guess_call_before(walk, &caller, &site) == CALL_NONE)
			continue;
		if (!walk_is_root(walk, &caller, &site.entry->rule))
			return false;
		walk->frame = caller;
		return true;
	}
	return false;
}

bool x86_search_in_file(struct walk *walk)
{
	return try_frame_pointer(walk) || try_root_above(walk);
}
