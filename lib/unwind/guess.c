#include "unwind/guess.h"

#include "unwind/arch/x86.h"
#include "unwind/arch/x86_search.h"

enum {
	MAX_WORDS_TO_ROOT = 24,
	MAX_FRAME_BYTES = 1 * MIB,
};

static enum call_kind examine_call(const struct code_region *region, uint64_t return_address)
{
	uint64_t target, function;
	if (!x86_follows_call(region, return_address, &target))
		return CALL_NONE;
	if (!target || !unwind_table_function(region->table, target, &function) ||
	    x86_jumps_on(region, target))
		return CALL_TO_ANY;
	return function == target ? CALL_TO_COVERED : CALL_TO_MIDDLE;
}

enum call_kind guess_call_before(struct walk *walk, const struct frame_state *caller,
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

bool guess_caller(struct walk *walk, const struct rule *rule, enum evidence evidence,
		  struct frame_state *ret, bool *ret_is_compiled)
{
	*ret = walk->frame;
	if (!step_by_inferred(ret, &walk->stack, rule))
		return false;
	/* A frame pointer into another stack may be left from before the switch. */
	if (evidence != EVIDENCE_CODE && ret->sp - walk->frame.sp > MAX_FRAME_BYTES)
		return false;
	struct site site;
	enum call_kind call = guess_call_before(walk, ret, &site);
	/* A JIT compiler's code cannot be read, so only the end of its chain of frames is verified.
	 */
	*ret_is_compiled = site.status == REGION_ANONYMOUS;
	return call >= CALL_TO_ANY || (call == CALL_TO_COVERED && evidence == EVIDENCE_CODE) ||
	       (*ret_is_compiled && evidence != EVIDENCE_TOP_OF_STACK);
}

bool guess_by_rule(struct walk *walk, const struct rule *rule, enum evidence evidence)
{
	struct frame_state caller;
	bool is_compiled;
	if (!guess_caller(walk, rule, evidence, &caller, &is_compiled))
		return false;
	walk->frame = caller;
	return true;
}

bool guess_by_top_of_stack(struct walk *walk)
{
	const struct architecture *architecture = walk->snapshot->architecture;
	const struct rule rule = { .base_register = architecture->sp,
				   .offset = architecture->word_size };
	bool may_be_frameless = !walk->frame.is_return || walk->n_frames == 1;
	return may_be_frameless && guess_by_rule(walk, &rule, EVIDENCE_TOP_OF_STACK);
}

struct rule frame_pointer_rule(const struct architecture *architecture)
{
	return (struct rule){ .base_register = architecture->fp,
			      .offset = 2 * architecture->word_size,
			      .slots = { 2 } };
}

/* Assembly may leave the frame pointer as its caller set it. V8's, which calls its like, does not.
 */
static bool try_frame_pointer(struct walk *walk)
{
	const struct architecture *architecture = walk->snapshot->architecture;
	const struct rule rule = frame_pointer_rule(architecture);
	struct frame_state caller;
	bool is_compiled;
	if (!guess_caller(walk, &rule, EVIDENCE_FRAME_POINTER, &caller, &is_compiled))
		return false;
	struct site site = walk_locate(walk, &caller);
	if (site.entry && !(site.entry->rule.flags & RULE_BEYOND_TRACKER) &&
	    search_finds_owner(walk, caller.sp - rule.offset))
		return false;
	walk->frame = caller;
	return true;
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
		if (guess_call_before(walk, &caller, &site) == CALL_NONE)
			continue;
		if (!walk_is_root(walk, &caller, &site.entry->rule))
			return false;
		walk->frame = caller;
		return true;
	}
	return false;
}

enum unwind_step guess_in_file(struct walk *walk, const struct rule *inferred)
{
	/* Looking up a caller may evict the entry that holds it. */
	const struct rule from_code = inferred ? *inferred : (struct rule){ 0 };

	if ((from_code.flags & RULE_PAST_SWITCH) && guess_by_top_of_stack(walk))
		return STEP_FRAME_POINTER;
	if (inferred && guess_by_rule(walk, &from_code, EVIDENCE_CODE))
		return STEP_CODE;
	if (guess_by_top_of_stack(walk) || try_frame_pointer(walk) || try_root_above(walk))
		return STEP_FRAME_POINTER;
	walk->stack.failure = UNWIND_NO_RULE;
	return STEP_NONE;
}
