#include "unwind/guess.h"

enum {
	MAX_FRAME_BYTES = 1 * MIB,
	MAX_THROWER_BYTES = 8 * KIB,
	LOWEST_CODE = 4 * KIB,
};

bool guess_read_caller(const struct walk *walk, uint64_t slot, struct frame_state *ret)
{
	const struct snapshot *snapshot = walk->snapshot;
	frame_set_caller(ret, 0, slot + snapshot->architecture->word_size);
	if (!stack_peek(snapshot, slot, &ret->pc) || (int64_t)ret->pc < 0)
		return false;
	ret->pc &= ~snapshot->signature_mask;
	return ret->pc > LOWEST_CODE && !in_one_copy(snapshot, ret->pc, slot);
}

static enum call_kind examine_call(const struct code_region *region, uint64_t return_address)
{
	const struct architecture *architecture = region->table->architecture;
	uint64_t target, function;
	if (!architecture->follows_call(region, return_address, &target))
		return CALL_NONE;
	if (!target || !unwind_table_function(region->table, target, &function) ||
	    architecture->jumps_on(region, target))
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
	frame_copy(ret, &walk->frame, walk->snapshot);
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
	frame_copy(&walk->frame, &caller, walk->snapshot);
	return true;
}

bool guess_by_top_of_stack(struct walk *walk)
{
	const struct rule *rule = &walk->snapshot->architecture->frameless;
	bool may_be_frameless = !walk->frame.is_return || walk->n_frames == 1;
	return rule->return_slot && may_be_frameless &&
	       guess_by_rule(walk, rule, EVIDENCE_TOP_OF_STACK);
}

/* libgcc's struct _Unwind_Context for the frame itself has its CFA, and then its return address. */
bool guess_thrower(struct walk *walk, const struct rule *rule)
{
	size_t word_size = walk->snapshot->architecture->word_size;
	uint64_t cfa, value;
	if (!frame_register(&walk->frame, &walk->stack, rule->base_register, &cfa))
		return false;
	cfa += rule->offset;
	uint64_t end = MIN(cfa, walk->frame.sp + MAX_THROWER_BYTES);
	for (uint64_t slot = walk->frame.sp; slot < end; slot += word_size) {
		struct frame_state caller;
		struct site site;
		if (stack_peek(walk->snapshot, slot, &value) && value == cfa &&
		    guess_read_caller(walk, slot + word_size, &caller) &&
		    guess_call_before(walk, &caller, &site) != CALL_NONE) {
			caller.sp = cfa;
			walk->frame = caller;
			return true;
		}
	}
	return step_fails(&walk->stack, UNWIND_NO_RULE);
}

enum unwind_step guess_in_file(struct walk *walk, const struct rule *inferred)
{
	/* Looking up a caller may evict the entry that holds it. */
	const struct rule from_code = inferred ? *inferred : (struct rule){ 0 };

	if ((from_code.flags & RULE_PAST_SWITCH) && guess_by_top_of_stack(walk))
		return STEP_FRAME_POINTER;
	if (inferred && guess_by_rule(walk, &from_code, EVIDENCE_CODE))
		return STEP_CODE;
	if (guess_by_top_of_stack(walk) || walk->snapshot->architecture->search_in_file(walk))
		return STEP_FRAME_POINTER;
	walk->stack.failure = UNWIND_NO_RULE;
	return STEP_NONE;
}

enum unwind_step guess_in_compiled(struct walk *walk)
{
	enum unwind_step taken = walk->snapshot->architecture->search_in_compiled(walk);
	if (taken == STEP_NONE)
		walk->stack.failure = UNWIND_NO_RULE;
	return taken;
}
