/* Steps from a frame that no table covers. Each guess must lead to an address that follows a call.
 */
#include "unwind/jit_rule.h"
#include "unwind/walk.h"
#include "unwind/x86.h"

enum {
	MAX_WORDS_TO_ROOT = 24,
	MAX_FRAME_BYTES = 1 * MIB,
};

static enum call_kind examine_call(const struct code_region *region, uint64_t return_address)
{
	uint64_t target, function;
	if (!x86_follows_call(region, return_address, &target))
		return CALL_NONE;
	return target && unwind_table_function(region->table, target, &function) &&
			       !x86_is_plt_stub(region, target)
		       ? CALL_TO_COVERED
		       : CALL_TO_ANY;
}

static enum call_kind call_before(struct walk *walk, const struct frame_state *caller,
				  struct site *ret_site)
{
	*ret_site = walk_locate(walk, caller);
	if (!ret_site->entry)
		return CALL_NONE;
	struct rule *rule = &ret_site->entry->rule;
	if (rule->flags & RULE_STARTS_HERE)
		return CALL_TO_ANY;
	if (rule->call == CALL_UNEXAMINED && code_region_is_readable(ret_site->region))
		rule->call = examine_call(ret_site->region, caller->pc - ret_site->region->bias);
	return rule->call ?: CALL_NONE;
}

enum evidence {
	EVIDENCE_CODE,		/* the instructions said so, and a tail call may have led here */
	EVIDENCE_TOP_OF_STACK,	/* it may be an old return address, left in a local variable */
	EVIDENCE_FRAME_POINTER, /* it may be the caller's caller, if this function made no frame */
};

static bool try_rule(struct walk *walk, const struct rule *rule, enum evidence evidence)
{
	struct frame_state caller = walk->frame;
	if (!step_by_offset(&caller, &walk->stack, rule))
		return false;
	struct site site;
	enum call_kind call = call_before(walk, &caller, &site);
	/* A JIT compiler's code cannot be read, so only the end of its chain of frames is verified.
	 */
	bool is_credible = call == CALL_TO_ANY ||
			   (call == CALL_TO_COVERED && evidence == EVIDENCE_CODE) ||
			   (site.status == REGION_ANONYMOUS && evidence != EVIDENCE_TOP_OF_STACK);
	if (is_credible)
		walk->frame = caller;
	return is_credible;
}

/* Start-up code calls functions that never return, so their instructions tell nothing. */
static bool try_root_above(struct walk *walk)
{
	struct rule rule = { .base_register = walk->snapshot->architecture->sp };
	for (int n = 1; n <= MAX_WORDS_TO_ROOT; n++) {
		struct frame_state caller = walk->frame;
		rule.offset = n * walk->snapshot->architecture->word_size;
		struct site site;
		if (!step_by_offset(&caller, &walk->stack, &rule))
			return false;
		if (call_before(walk, &caller, &site) == CALL_NONE)
			continue;
		if (!walk_is_root(walk, &caller, &site.entry->rule))
			return false;
		walk->frame = caller;
		return true;
	}
	return false;
}

enum unwind_step walk_guess(struct walk *walk, const struct rule *inferred)
{
	const struct architecture *architecture = walk->snapshot->architecture;
	const struct rule top_of_stack = { .base_register = architecture->sp,
					   .offset = architecture->word_size };
	const struct rule frame_pointer = { .base_register = architecture->fp,
					    .offset = 2 * architecture->word_size,
					    .slots = { 2 } };
	/* Looking up a caller may evict the entry that holds it. */
	const struct rule from_code = inferred ? *inferred : (struct rule){ 0 };

	if (inferred && try_rule(walk, &from_code, EVIDENCE_CODE))
		return STEP_CODE;
	bool may_be_frameless = !walk->frame.is_return || walk->n_frames == 1;
	if ((may_be_frameless && try_rule(walk, &top_of_stack, EVIDENCE_TOP_OF_STACK)) ||
	    try_rule(walk, &frame_pointer, EVIDENCE_FRAME_POINTER) || try_root_above(walk))
		return STEP_FRAME_POINTER;
	walk->stack.failure = UNWIND_NO_RULE;
	return STEP_NONE;
}

enum unwind_step walk_guess_compiled(struct walk *walk)
{
	struct rule rule;
	if (walk->n_frames == 1 && jit_frameless_rule(walk->snapshot, &rule))
		return walk_guess(walk, &rule);
	uint64_t frame_pointer;
	/* A frame pointer that is off the stack is none, and only then is the search worth its
	 * cost. */
	bool has_frame_pointer = frame_register(&walk->frame, &walk->stack,
						walk->snapshot->architecture->fp, &frame_pointer) &&
				 frame_pointer - walk->frame.sp < MAX_FRAME_BYTES;
	return walk_guess(walk,
			  !has_frame_pointer && jit_pypy_rule(&walk->frame, &walk->stack, &rule)
				  ? &rule
				  : NULL);
}
