/*
 * Steps by frame records, where no rule serves. x29 points at a record, which holds the caller's
 * x29 and the return address. A record may lie anywhere in its frame, so it does not tell the
 * caller's stack pointer: the caller's own record and its rule do.
 */
#include "unwind/arch/arm64.h"
#include "unwind/guess.h"

enum {
	MAX_STACK_BYTES = 1 * MIB,  /* between a frame and its record */
	MAX_SEARCH_BYTES = 4 * KIB, /* of a frame, for an owner */
	FIRST_FRAME_BYTES = 512,
};

/* How far the record of @rule's frame is from the register that the rule is based on. */
static bool find_record(const struct rule *rule, int64_t *ret)
{
	*ret = rule_slots_top(rule, ARM64_WORD) - rule->slots[0] * (int64_t)ARM64_WORD;
	return (rule->kind == RULE_OFFSET || rule->kind == RULE_WIDE) && rule->return_slot &&
	       rule->slots[0] == rule->return_slot + 1;
}

static bool read_fp(const struct walk *walk, const struct frame_state *frame, uint64_t *ret)
{
	struct stack_reader stack = { .snapshot = walk->snapshot };
	return frame_register(frame, &stack, ARM64_FP, ret) && *ret - frame->sp < MAX_STACK_BYTES &&
	       *ret % ARM64_WORD == 0;
}

bool arm64_sp_by_record(struct walk *walk, const struct frame_state *frame, const struct site *site,
			uint64_t *ret)
{
	struct rule *rule = &site->entry->rule;
	int64_t record;
	uint64_t fp;
	if (rule->base_register != ARM64_SP || !find_record(rule, &record) ||
	    !read_fp(walk, frame, &fp) || record < 0 || fp - frame->sp < (uint64_t)record)
		return false;
	if (!(rule->flags & RULE_SETS_FP) &&
	    !arm64_sets_frame_pointer(site->region, frame->pc - site->region->bias))
		return false;
	rule->flags |= RULE_SETS_FP;
	*ret = fp - record;
	return true;
}

/*
 * A caller with no record of its own cannot tell. Most compiled code has its record at the top of
 * its frame, so the lowest stack pointer stands if the rule then finds a call of this very
 * function.
 */
static bool bears_out_lowest_sp(struct walk *walk, const struct site *site)
{
	const struct rule rule = site->entry->rule;
	uint64_t function, target, bias = site->region->bias;
	struct frame_state caller;
	bool is_compiled;
	if ((rule.kind != RULE_OFFSET && rule.kind != RULE_WIDE) || !rule.return_slot ||
	    !unwind_table_function(site->region->table, walk->frame.pc - 1 - bias, &function) ||
	    !guess_caller(walk, &rule, EVIDENCE_CODE, &caller, &is_compiled) || is_compiled)
		return false;
	struct site above;
	return guess_call_before(walk, &caller, &above) == CALL_TO_COVERED &&
	       arm64_follows_call(above.region, caller.pc - above.region->bias, &target) &&
	       target + above.region->bias == function + bias;
}

bool arm64_find_sp(struct walk *walk, const struct site *site)
{
	int64_t record;
	const struct rule *rule = &site->entry->rule;
	return (rule->base_register == ARM64_FP && find_record(rule, &record)) ||
	       arm64_sp_by_record(walk, &walk->frame, site, &walk->frame.sp) ||
	       bears_out_lowest_sp(walk, site);
}

bool arm64_search_for_frame(struct walk *walk, const struct site *site)
{
	const struct rule rule = site->entry->rule;
	uint64_t function, offset;
	if (!unwind_table_function(site->region->table, walk->frame.pc - 1 - site->region->bias,
				   &function) ||
	    !arm64_find_fp_offset(site->region, function, &offset))
		return false;
	frame_set_value(&walk->frame, ARM64_FP, walk->frame.sp + offset);
	return guess_by_rule(walk, &rule, EVIDENCE_CODE);
}

/*
 * Code that makes no record leaves x29 at its caller's. Then a return address lies below that
 * record, into a function whose frame would end just where the frame of @caller begins.
 */
static bool may_have_other_owner(struct walk *walk, uint64_t fp, const struct frame_state *caller)
{
	uint64_t end, limit = MIN(fp, walk->frame.sp + MAX_SEARCH_BYTES);
	struct site site = walk_locate(walk, caller);
	if (walk->frame.sp >= limit || !site.entry ||
	    !arm64_sp_by_record(walk, caller, &site, &end))
		return false;
	for (uint64_t slot = walk->frame.sp; slot < limit; slot += ARM64_WORD) {
		struct frame_state owner;
		int64_t record;
		if (guess_read_caller(walk, slot, &owner) && owner.pc != caller->pc &&
		    guess_call_before(walk, &owner, &site) >= CALL_TO_ANY &&
		    find_record(&site.entry->rule, &record) &&
		    fp - record + site.entry->rule.offset == end)
			return true;
	}
	return false;
}

/* musl's first function is jumped to, with both registers cleared. */
static bool step_past_root(struct walk *walk, uint64_t fp)
{
	const struct snapshot *snapshot = walk->snapshot;
	uint64_t link, return_address;
	if (snapshot->entry_sp - fp > FIRST_FRAME_BYTES || !stack_peek(snapshot, fp, &link) ||
	    !stack_peek(snapshot, fp + ARM64_WORD, &return_address) || link ||
	    (return_address & ~snapshot->signature_mask))
		return false;
	frame_set_caller(&walk->frame, 0, snapshot->entry_sp);
	return true;
}

static bool step_by_record(struct walk *walk)
{
	struct frame_state caller;
	bool is_compiled;
	uint64_t fp;
	if (!read_fp(walk, &walk->frame, &fp))
		return false;
	if (step_past_root(walk, fp))
		return true;
	if (!guess_caller(walk, &walk->snapshot->architecture->frame_pointer,
			  EVIDENCE_FRAME_POINTER, &caller, &is_compiled) ||
	    (!is_compiled && may_have_other_owner(walk, fp, &caller)))
		return false;
	walk->frame = caller;
	walk->frame.has_vague_sp = true;
	return true;
}

/* For a function that has made no record, though it may have moved the stack pointer. */
static bool step_by_link(struct walk *walk, enum evidence evidence)
{
	if (!guess_by_rule(walk, &walk->snapshot->architecture->frameless, evidence))
		return false;
	walk->frame.has_vague_sp = true;
	return true;
}

/* Whether x30 is known, and holds another address than the record does. */
static bool has_other_link(struct walk *walk, struct frame_state *ret)
{
	const struct snapshot *snapshot = walk->snapshot;
	struct stack_reader stack = { .snapshot = snapshot };
	uint64_t link, fp, saved;
	if (!frame_register(&walk->frame, &stack, ARM64_LR, &link))
		return false;
	frame_set_caller(ret, link & ~snapshot->signature_mask, walk->frame.sp);
	return !read_fp(walk, &walk->frame, &fp) ||
	       !stack_peek(snapshot, fp + ARM64_WORD, &saved) ||
	       (saved & ~snapshot->signature_mask) != ret->pc;
}

bool arm64_search_in_file(struct walk *walk)
{
	struct frame_state linked;
	if (!has_other_link(walk, &linked))
		return step_by_record(walk);
	/* It may be left from a call of this function's own, unless it leads where a table is. */
	struct site site = walk_locate(walk, &linked);
	bool is_elsewhere = site.entry && !(site.entry->rule.flags & RULE_BEYOND_TRACKER);
	return is_elsewhere && step_by_link(walk, EVIDENCE_TOP_OF_STACK);
}

enum unwind_step arm64_search_in_compiled(struct walk *walk)
{
	uint64_t fp;
	enum arm64_host host = read_fp(walk, &walk->frame, &fp) ? arm64_search_for_host(walk, fp)
								: ARM64_HOST_NONE;
	if (host != ARM64_HOST_NONE)
		return host == ARM64_HOST_FOUND ? STEP_FRAME_POINTER : STEP_NONE;

	struct rule rule;
	enum arm64_leaf leaf = walk->n_frames == 1 ? arm64_examine_leaf(walk->snapshot, &rule)
						   : ARM64_LEAF_UNKNOWN;
	if (leaf == ARM64_LEAF_RETURNING)
		return guess_by_rule(walk, &rule, EVIDENCE_CODE) ? STEP_CODE : STEP_NONE;
	if (leaf == ARM64_LEAF_ENTERING)
		return step_by_link(walk, EVIDENCE_CODE) ? STEP_CODE : STEP_NONE;

	/* A call of its own would have left an address in compiled code there. */
	struct frame_state linked;
	struct site site;
	bool is_frameless = has_other_link(walk, &linked) &&
			    guess_call_before(walk, &linked, &site) != CALL_NONE;
	return (is_frameless ? step_by_link(walk, EVIDENCE_TOP_OF_STACK) : step_by_record(walk))
		       ? STEP_FRAME_POINTER
		       : STEP_NONE;
}
