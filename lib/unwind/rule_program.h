/*
 * The general form of a rule: DWARF expressions for the CFA and for each register, run as one
 * straight program on a small stack. A zeroed set is empty.
 */
#pragma once

#include "base/intern.h"
#include "unwind/rule_step.h"

/* Our own operations, in DWARF's range for vendors. Each pops its result. */
enum {
	OP_SET_CFA = 0xe8,
	OP_SET_SAVED, /* the register was saved at this address */
	OP_SET_VALUE,
	OP_END,
};

/* It has no padding, so that it can be hashed. */
struct rule_operation {
	uint32_t atom; /* DW_OP_..., or one of the above */
	uint32_t register_number;
	uint64_t operand;
};

struct rule_programs {
	ARRAY(struct rule_operation) operations;
	INTERNED(uint64_t) hashes;
	ARRAY(uint32_t) starts; /* by the id of the hash */
};

bool rule_program_supports(unsigned atom);

/* Returns the id of a program that ends in OP_END, or a negative errno once the set is full. */
int rule_programs_add(struct rule_programs *programs, const struct rule_operation *operations,
		      size_t n);
size_t rule_programs_bytes(const struct rule_programs *programs);
void rule_programs_release(struct rule_programs *programs);

bool step_by_program(struct frame_state *frame, struct stack_reader *stack,
		     const struct rule_programs *programs, const struct rule *rule);
