/*
 * How to get from one address to its caller. The CFA is the stack pointer's value before the call,
 * and unless a kind says otherwise the return address is the word below it.
 */
#pragma once

#include "unwind/frame_state.h"

enum rule_kind {
	RULE_NONE,	  /* nothing is known */
	RULE_OFFSET,	  /* CFA = register + offset */
	RULE_SAVED_SP,	  /* CFA = the word at (register + offset), and @words_above more */
	RULE_LANDING,	  /* RULE_OFFSET, but what it saved is being overwritten with a catcher's */
	RULE_LEAVING,	  /* the frame is being given up for another, and leads to no caller */
	RULE_NO_RETURN,	  /* nothing returns here, so the frame before had no caller to show */
	RULE_PROGRAM,	  /* @offset is the id of one of the table's rule programs */
	RULE_TRACKER,	  /* the table's rule is beyond us, and is left to elfutils' walk */
	RULE_ROOT,	  /* there is no caller */
	RULE_SIGNAL_STUB, /* the interrupted registers are in the signal frame at the stack pointer
			   */
	RULE_GO_SWITCH,	  /* RULE_OFFSET, on whichever of Go's stacks holds the frame */
	RULE_GO_MORESTACK, /* off the goroutine's stack, the caller is where the goroutine stopped
			    */
	RULE_GO_CALLBACK,  /* on the goroutine's stack, the caller is on the system stack */
	RULE_GO_MCALL,	   /* off the goroutine's stack, there is no caller */
};

enum rule_source {
	SOURCE_CFI,
	SOURCE_GO_TABLE,
	SOURCE_CODE, /* read from the instructions, so its result must be verified */
};

enum rule_flag {
	RULE_INTERRUPTS = 1 << 0,     /* the caller made no call, and may be on another stack */
	RULE_STARTS_HERE = 1 << 1,    /* the "return address" is the first byte of a stub */
	RULE_GO_SCHEDULER = 1 << 2,   /* the thread may have taken up another goroutine */
	RULE_NEAR_ENTRY = 1 << 3,     /* a root, if the stack is still as the program got it */
	RULE_BEYOND_TRACKER = 1 << 4, /* elfutils' walk has no rule here */
	RULE_THROWS = 1 << 5,	      /* its function hands an exception to a landing pad */
	RULE_RESUMES = 1 << 6,	      /* it leads to where longjmp will land, not to a caller */
	RULE_PAST_SWITCH = 1 << 7, /* inferred beyond an indirect jump, which may be a tail call */
};

/* What precedes a supposed return address. */
enum call_kind {
	CALL_UNEXAMINED,
	CALL_NONE,
	CALL_TO_COVERED, /* of a function that has a table, so not of one that lacks it */
	CALL_TO_ANY,
	CALL_TO_MIDDLE, /* of a table's function: an entry to hand-written code, such as a VM's */
};

/* The return address's slot. In an inferred rule, it marks a register that cannot be recovered. */
enum {
	SLOT_LOST = 1
};

struct rule {
	uint8_t kind;	/* enum rule_kind */
	uint8_t source; /* enum rule_source */
	uint8_t flags;	/* enum rule_flag */
	uint8_t call;	/* enum call_kind */
	int32_t offset;
	uint8_t base_register;
	uint8_t words_above;
	/* How many words below the CFA each preserved register was saved, or 0. */
	uint8_t slots[N_PRESERVED_REGISTERS];
};

/*
 * Moves @frame to the caller of the frame whose CFA is @cfa. The registers that a call may change
 * stay known: a caller whose rule needs one, as OpenSSL's do, knows that its callee leaves it
 * alone.
 */
static inline bool step_to_cfa(struct frame_state *frame, struct stack_reader *stack, uint64_t cfa,
			       const struct rule *rule)
{
	const struct architecture *architecture = stack->snapshot->architecture;
	uint64_t slot = cfa - architecture->word_size, pc;
	if (!stack_read(stack, slot, &pc))
		return cfa > frame->sp ? false : step_fails(stack, UNWIND_BAD_RULE);
	/* Only another stack may lie below this one. */
	if (UNLIKELY(cfa <= frame->sp) && in_one_copy(stack->snapshot, slot, frame->sp))
		return step_fails(stack, UNWIND_BAD_RULE);
	frame->pc = pc;
	frame->sp = cfa;
	frame->is_return = !(rule->flags & RULE_INTERRUPTS);
	for (size_t i = 0; i < N_PRESERVED_REGISTERS; i++)
		if (rule->slots[i])
			frame_set_saved(frame, architecture->preserved[i],
					cfa - (uint64_t)rule->slots[i] * architecture->word_size);
	return true;
}

static inline bool step_by_offset(struct frame_state *frame, struct stack_reader *stack,
				  const struct rule *rule)
{
	uint64_t base;
	return frame_register(frame, stack, rule->base_register, &base) &&
	       step_to_cfa(frame, stack, base + rule->offset, rule);
}

/* For RULE_OFFSET and RULE_SAVED_SP. */
static inline bool step_by_inferred(struct frame_state *frame, struct stack_reader *stack,
				    const struct rule *rule)
{
	const struct architecture *architecture = stack->snapshot->architecture;
	uint64_t base;
	if (!frame_register(frame, stack, rule->base_register, &base))
		return false;
	uint64_t cfa = base + rule->offset;
	if ((rule->kind == RULE_SAVED_SP && !stack_read(stack, cfa, &cfa)) ||
	    !step_to_cfa(frame, stack, cfa + (uint64_t)rule->words_above * architecture->word_size,
			 rule))
		return false;
	for (size_t i = 0; i < architecture->n_preserved; i++)
		if (rule->slots[i] == SLOT_LOST)
			frame->known &= ~(1U << architecture->preserved[i]);
	return true;
}
