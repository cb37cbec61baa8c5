/*
 * How a runtime takes part in a walk. For each binary of its own it gives rules, which come before
 * the CFI and are cached like any other. The unwinder follows a RULE_OFFSET itself, and hands
 * back each RULE_RUNTIME: a step that needs the runtime's state, such as a switch of stacks.
 */
#pragma once

#include "object/object_file.h"
#include "unwind/rule_step.h"

enum {
	MAX_RUNTIME_ID = 15
};

/* Room for what a stepper keeps during one walk. */
struct stepper_state {
	uint64_t words[8];
};

enum stepper_result {
	STEPPER_AT_CALLER,
	STEPPER_AT_ROOT,
	STEPPER_FAILED, /* with the reason in the stack's reader */
};

struct stepper {
	unsigned runtime; /* its id, by which a walk keeps its state */
	unsigned section; /* the kind of its own section of the record */

	/* Reads its own table from @file, on any thread. -ENOENT if the binary is not its own. */
	int (*load)(const struct object_file *file, void **ret_table);
	void (*release)(void *table);
	size_t (*bytes)(const void *table);

	/*
	 * Addresses are the file's own. False, or RULE_NONE, for one that it does not cover. Any
	 * other rule is a RULE_OFFSET, a RULE_WIDE, a RULE_RUNTIME or a RULE_ROOT, with
	 * RULE_FROM_RUNTIME and RULE_BEYOND_TRACKER. One with RULE_FROM_CODE instead is followed as
	 * an inferred rule is, and needs neither of the last two hooks.
	 */
	bool (*find_function)(const void *table, uint64_t address, uint64_t *ret_start);
	struct rule (*find_rule)(const void *table, uint64_t address);

	/* Fills in @state before its first step in a walk. @section may be empty, or cut short. */
	void (*begin)(void *state, struct reader section);

	/* From @frame, which is in @region and has the RULE_RUNTIME @rule. */
	enum stepper_result (*step)(void *state, struct frame_state *frame,
				    struct stack_reader *stack, const struct rule *rule,
				    const struct code_region *region);
};
