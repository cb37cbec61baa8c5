/* Unwinds Go by its own table, across its switches of stack. */
#pragma once

#include "unwind/table.h"

/* RULE_NONE if @address, of the file's own, is not Go's. */
struct rule go_rule(const struct unwind_table *table, uint64_t address);

/* Whether @frame is on the stack of the goroutine, and not on the thread's system stack. */
bool go_on_goroutine(const struct frame_state *frame, const struct snapshot *snapshot);

/* @address, of the file's own, is inside the function of @frame. */
bool go_step_switch(struct frame_state *frame, struct stack_reader *stack, const struct rule *rule,
		    const struct code_region *region, uint64_t address);

/* Goes on from where the goroutine last stopped. */
void go_resume(struct frame_state *frame, const struct snapshot *snapshot);
