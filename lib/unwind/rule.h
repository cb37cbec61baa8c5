/*
 * How to get from one address to its caller. The CFA is the stack pointer's value before the call.
 * A slot is a count of words below the CFA.
 */
#pragma once

#include "base/macro.h"

enum rule_kind {
	RULE_NONE,	  /* nothing is known */
	RULE_OFFSET,	  /* CFA = register + offset */
	RULE_WIDE,	  /* the same, but with its slots at the bottom of a large frame */
	RULE_SAVED_SP,	  /* CFA = the word at (register + offset), and @words_above more */
	RULE_LANDING,	  /* RULE_OFFSET, but what it saved is being overwritten with a catcher's */
	RULE_LEAVING,	  /* the frame is being given up for another, and leads to no caller */
	RULE_NO_RETURN,	  /* nothing returns here, so the frame before had no caller to show */
	RULE_PROGRAM,	  /* @offset is the id of one of the table's rule programs */
	RULE_TRACKER,	  /* the table's rule is beyond us, and is left to elfutils' walk */
	RULE_ROOT,	  /* there is no caller */
	RULE_SIGNAL_STUB, /* a signal frame is on top of the stack, and @offset says which kind */
	RULE_RUNTIME,	  /* the step is the stepper's, and so is the meaning of @action */
};

enum rule_source {
	RULE_FROM_CFI,
	RULE_FROM_RUNTIME,
	RULE_FROM_CODE, /* read from the instructions, so its result must be verified */
};

enum rule_flag {
	RULE_INTERRUPTS = 1 << 0,     /* the caller made no call, and may be on another stack */
	RULE_STARTS_HERE = 1 << 1,    /* the "return address" is the first byte of a stub */
	RULE_NEAR_ENTRY = 1 << 2,     /* a root, if the stack is still as the program got it */
	RULE_BEYOND_TRACKER = 1 << 3, /* elfutils' walk has no rule here */
	RULE_THROWS = 1 << 4,	      /* its function hands an exception to a landing pad */
	RULE_RESUMES = 1 << 5,	      /* it leads to where longjmp will land, not to a caller */
	RULE_PAST_SWITCH = 1 << 6, /* inferred beyond an indirect jump, which may be a tail call */
	RULE_SETS_FP = 1 << 7,	   /* its function has been seen to set the frame pointer */
};

/* What precedes a supposed return address. */
enum call_kind {
	CALL_UNEXAMINED,
	CALL_NONE,
	CALL_TO_COVERED, /* of a function that has a table, so not of one that lacks it */
	CALL_TO_ANY,
	CALL_TO_MIDDLE, /* of a table's function: an entry to hand-written code, such as a VM's */
};

enum {
	N_RULE_SLOTS = 6,      /* all that fit in an entry of the cache */
	SLOT_LOST = UINT8_MAX, /* in an inferred rule, for a register that cannot be recovered */
	WIDE_SLOTS_WORDS =
		252, /* a RULE_WIDE's slots count down from this far above its register */
};

struct rule {
	uint8_t kind;	     /* enum rule_kind */
	uint8_t source : 4;  /* enum rule_source */
	uint8_t call : 4;    /* enum call_kind */
	uint8_t flags;	     /* enum rule_flag */
	uint8_t return_slot; /* 0 while the return address is still in its register */
	int32_t offset;
	uint8_t base_register;
	union {
		uint8_t words_above;
		uint8_t action;
	};
	uint8_t slots[N_RULE_SLOTS]; /* where each preserved register was saved, or 0 */
};

/* How far above its register the place is from which the slots of @rule count. */
static inline int64_t rule_slots_top(const struct rule *rule, unsigned word_size)
{
	return rule->kind == RULE_WIDE ? (int64_t)WIDE_SLOTS_WORDS * word_size : rule->offset;
}
