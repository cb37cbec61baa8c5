/*
 * Steps from code that was made at run time. Its frame pointer may be an outer frame's, left alone
 * by code that keeps none, and to follow that would leave callers out.
 */
#include "unwind/arch/x86.h"
#include "unwind/guess.h"

enum {
	MAX_FRAME_BYTES = 1 * MIB,
};

/* The current frame's own address does not count: HotSpot's adapters leave a copy of it. */
static bool holds_compiled_address(struct walk *walk, uint64_t slot)
{
	struct frame_state caller;
	frame_set_caller(&caller, 0, 0);
	return stack_peek(walk->snapshot, slot, &caller.pc) && caller.pc != walk->frame.pc &&
	       walk_locate(walk, &caller).status == REGION_ANONYMOUS;
}

/* Whether a frame between the current one and @end has saved @fp, below its return address. */
static bool was_saved_since(struct walk *walk, uint64_t fp, uint64_t end)
{
	size_t word_size = walk->snapshot->architecture->word_size;
	uint64_t value;
	for (uint64_t slot = walk->frame.sp; slot + word_size < end; slot += word_size)
		if (stack_peek(walk->snapshot, slot, &value) && value == fp &&
		    holds_compiled_address(walk, slot + word_size))
			return true;
	return false;
}

/* Within the compiler's code, such a pair is often an old one. HotSpot's frames tell when not. */
static enum unwind_step step_to_compiled(struct walk *walk, const struct frame_state *caller,
					 uint64_t fp)
{
	const struct architecture *architecture = walk->snapshot->architecture;
	uint64_t call_sp = x86_jit_hotspot_call_sp(walk->snapshot, fp);
	if (call_sp > walk->frame.sp) {
		if (was_saved_since(walk, fp, call_sp))
			return STEP_NONE;
		/* The callee has saved nothing yet. */
		const struct rule entered = X86_RULE(architecture->fp, (int32_t)(call_sp - fp));
		if (walk->n_frames == 1 &&
		    holds_compiled_address(walk, call_sp - architecture->word_size) &&
		    guess_by_rule(walk, &entered, EVIDENCE_CODE))
			return STEP_FRAME_POINTER;
	}
	frame_copy(&walk->frame, caller, walk->snapshot);
	return STEP_FRAME_POINTER;
}

/*
 * The instructions read as zeros if their page was being moved, or they end just before one that
 * is absent. Then nothing tells whether the function has made its frame, or a return lies on top.
 */
static bool may_lack_frame_unseen(struct walk *walk)
{
	const struct snapshot *snapshot = walk->snapshot;
	static const uint8_t unread[sizeof(snapshot->code)];
	return walk->n_frames == 1 && memcmp(snapshot->code, unread, sizeof(unread)) == 0 &&
	       (holds_compiled_address(walk, walk->frame.sp) ||
		holds_compiled_address(walk, walk->frame.sp + snapshot->architecture->word_size));
}

enum unwind_step x86_search_in_compiled(struct walk *walk)
{
	const struct architecture *architecture = walk->snapshot->architecture;
	struct rule rule;
	if (walk->n_frames == 1 && x86_jit_frameless_rule(walk->snapshot, &rule) &&
	    guess_by_rule(walk, &rule, EVIDENCE_CODE))
		return STEP_CODE;
	if (may_lack_frame_unseen(walk))
		return STEP_NONE;

	/* A frame pointer that is off the stack is none, and only then is the search worth its
	 * cost. */
	uint64_t fp;
	bool is_on_stack = frame_register(&walk->frame, &walk->stack, architecture->fp, &fp) &&
			   fp - walk->frame.sp < MAX_FRAME_BYTES;
	if (!is_on_stack && x86_jit_pypy_rule(&walk->frame, &walk->stack, &rule) &&
	    guess_by_rule(walk, &rule, EVIDENCE_CODE))
		return STEP_CODE;

	struct frame_state caller;
	bool is_compiled;
	rule = architecture->frame_pointer;
	bool has_caller = is_on_stack &&
			  guess_caller(walk, &rule, EVIDENCE_FRAME_POINTER, &caller, &is_compiled);
	if (has_caller && is_compiled)
		return guess_by_top_of_stack(walk) ? STEP_FRAME_POINTER
						   : step_to_compiled(walk, &caller, fp);
	if (x86_search_for_matcher(walk) || x86_search_for_host(walk) ||
	    x86_search_for_scheduler(walk))
		return STEP_FRAME_POINTER;
	if (has_caller) {
		if (was_saved_since(walk, fp, fp))
			return STEP_NONE;
		if (!x86_search_finds_owner(walk, fp)) {
			walk->frame = caller;
			return STEP_FRAME_POINTER;
		}
	}
	return x86_search_for_return(walk) ? STEP_FRAME_POINTER : STEP_NONE;
}
