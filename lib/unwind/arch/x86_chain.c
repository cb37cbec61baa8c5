#include "unwind/arch/x86_chain.h"

enum {
	MAX_CHAIN_FRAMES = 64,
};

bool chain_may_have_called(const struct frame_state *caller, const struct code_region *region,
			   uint64_t callee)
{
	uint64_t target;
	callee -= region->bias;
	return x86_follows_call(region, caller->pc - region->bias, &target) &&
	       (target == callee || x86_may_jump_to(region, target, callee));
}

struct chain chain_follow(struct walk *walk, struct frame_state frame, uint64_t end)
{
	const struct architecture *architecture = walk->snapshot->architecture;
	struct stack_reader stack = { .snapshot = walk->snapshot };
	struct chain chain = { .verdict = CHAIN_HOLDS };
	struct site site = walk_locate(walk, &frame);
	for (int n = 0; n < MAX_CHAIN_FRAMES; n++) {
		const struct rule *rule = site.entry ? &site.entry->rule : NULL;
		if (!rule || !rule_is_ordinary(rule) || walk_is_root(walk, &frame, rule)) {
			if (!n && rule && rule->kind == RULE_NONE)
				chain.verdict = CHAIN_UNKNOWN;
			break;
		}
		uint64_t function, bias = site.region->bias, sp = frame.sp;
		bool is_covered =
			unwind_table_function(site.region->table, frame.pc - 1 - bias, &function);
		bool uses_given_fp = rule->base_register == architecture->fp &&
				     !(frame.on_stack >> architecture->fp & 1);
		if (!step_by_inferred(&frame, &stack, rule)) {
			chain.verdict = stack.failure == UNWIND_BAD_RULE ? CHAIN_NEEDS_REGISTER
									 : CHAIN_UNKNOWN;
			break;
		}
		chain.uses_given_fp |= uses_given_fp;
		chain.frames_after_rival += !!chain.rival_slot;

		uint64_t slot = frame.sp - architecture->word_size;
		enum call_kind call = guess_call_before(walk, &frame, &site);
		/* A coroutine's first function was called by nothing. */
		if (call == CALL_NONE && (site.entry ? site.entry->rule.kind == RULE_ROOT
						     : walk_is_past_root(walk, &frame)))
			break;
		if (call == CALL_NONE && !site_is_unverifiable(&site))
			return (struct chain){ .verdict = CHAIN_BREAKS };
		if (call == CALL_TO_COVERED && is_covered && end && (sp < end || uses_given_fp) &&
		    !chain_may_have_called(&frame, site.region, function + bias))
			return (struct chain){ .verdict = CHAIN_BREAKS, .wrong_call_slot = slot };
		if (call >= CALL_TO_ANY && slot < end && !chain.rival_slot)
			chain.rival_slot = slot;
	}
	return chain;
}

struct chain chain_follow_with_fp(struct walk *walk, struct frame_state *caller, uint64_t end)
{
	const struct architecture *architecture = walk->snapshot->architecture;
	struct stack_reader stack = { .snapshot = walk->snapshot };
	struct chain best = { .verdict = CHAIN_UNKNOWN };
	uint64_t lowest = UINT64_MAX;
	for (uint64_t n = 0; n <= MAX_SAVED_WORDS; n++) {
		uint64_t fp, slot = caller->sp - (n + 1) * architecture->word_size;
		bool is_read = n ? slot >= walk->frame.sp && stack_read(&stack, slot, &fp)
				 : frame_register(&walk->frame, &stack, architecture->fp, &fp);
		if (!is_read || fp < caller->sp || fp >= lowest)
			continue;
		struct frame_state supposed = *caller;
		frame_set_value(&supposed, architecture->fp, fp);
		struct chain chain = chain_follow(walk, supposed, end);
		if (chain.verdict == CHAIN_HOLDS) {
			best = chain;
			lowest = fp;
		}
	}
	if (best.verdict == CHAIN_HOLDS)
		frame_set_value(caller, architecture->fp, lowest);
	return best;
}
