/* Takes the step that a compact rule describes. It is the hot path of every walk. */
#pragma once

#include "unwind/frame_state.h"

/* Only a function that has saved no return address may have no frame. */
static inline bool read_return_address(const struct frame_state *frame, struct stack_reader *stack,
				       uint64_t cfa, const struct rule *rule, uint64_t *ret)
{
	const struct architecture *architecture = stack->snapshot->architecture;
	if (UNLIKELY(!rule->return_slot)) {
		if (cfa < frame->sp || architecture->return_column == architecture->pc)
			return step_fails(stack, UNWIND_BAD_RULE);
		return frame_register(frame, stack, architecture->return_column, ret);
	}
	uint64_t slot = cfa - (uint64_t)rule->return_slot * architecture->word_size;
	if (!stack_read(stack, slot, ret))
		return cfa > frame->sp ? false : step_fails(stack, UNWIND_BAD_RULE);
	/* Only another stack may lie below this one. */
	if (UNLIKELY(cfa <= frame->sp) && in_one_copy(stack->snapshot, slot, frame->sp))
		return step_fails(stack, UNWIND_BAD_RULE);
	return true;
}

/*
 * Moves @frame to the caller of the frame whose CFA is @cfa. The registers that a call may change
 * stay known: a caller whose rule needs one, as OpenSSL's do, knows that its callee leaves it
 * alone. The call itself overwrote the register of the return address, if there is one.
 */
static inline bool step_to_cfa(struct frame_state *frame, struct stack_reader *stack, uint64_t cfa,
			       const struct rule *rule)
{
	const struct architecture *architecture = stack->snapshot->architecture;
	uint64_t pc, word_size = architecture->word_size, saved = 0;
	if (!read_return_address(frame, stack, cfa, rule, &pc))
		return false;
#pragma GCC unroll 6
	for (size_t i = 0; i < N_RULE_SLOTS; i++) {
		if (!rule->slots[i])
			continue;
		unsigned number = architecture->preserved[i];
		frame->values[number] = cfa - rule->slots[i] * word_size;
		saved |= register_bit(number);
	}
	frame->on_stack |= saved;
	frame->known = (frame->known | saved) & ~architecture->forgotten;
	frame->pc = pc & ~stack->snapshot->signature_mask;
	frame->sp = cfa;
	frame->is_return = !(rule->flags & RULE_INTERRUPTS);
	return true;
}

static inline bool step_by_offset(struct frame_state *frame, struct stack_reader *stack,
				  const struct rule *rule)
{
	uint64_t base;
	return frame_register(frame, stack, rule->base_register, &base) &&
	       step_to_cfa(frame, stack, base + rule->offset, rule);
}

/* For RULE_OFFSET, RULE_WIDE and RULE_SAVED_SP. */
static inline bool step_by_inferred(struct frame_state *frame, struct stack_reader *stack,
				    const struct rule *rule)
{
	const struct architecture *architecture = stack->snapshot->architecture;
	uint64_t base;
	if (!frame_register(frame, stack, rule->base_register, &base))
		return false;
	uint64_t cfa = base + rule->offset;
	if (rule->kind == RULE_SAVED_SP) {
		if (!stack_read(stack, cfa, &cfa))
			return false;
		cfa += (uint64_t)rule->words_above * architecture->word_size;
	}
	uint64_t top = cfa + rule_slots_top(rule, architecture->word_size) - rule->offset;
	if (!step_to_cfa(frame, stack, top, rule))
		return false;
	frame->sp = cfa;
	for (size_t i = 0; i < architecture->n_preserved; i++)
		if (rule->slots[i] == SLOT_LOST)
			frame->known &= ~register_bit(architecture->preserved[i]);
	return true;
}
