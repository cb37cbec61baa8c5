/* Unwinds Go by its own table, across its switches of stack. */
#pragma once

#include "unwind/table.h"

/* RULE_NONE if @address, of the file's own, is not Go's. */
struct rule go_rule(const struct unwind_table *table, uint64_t address);

/* Whether @frame is on the stack of the goroutine, and not on the thread's system stack. */
bool go_on_goroutine(const struct frame_state *frame, const struct goroutine *goroutine);

/* @region is that of @frame. */
bool go_step_switch(struct frame_state *frame, struct stack_reader *stack, const struct rule *rule,
		    const struct code_region *region, const struct goroutine *goroutine);

/* Steps to the C code that called Go, and puts @goroutine back as it was before that call. */
bool go_step_callback(struct frame_state *frame, struct stack_reader *stack,
		      const struct rule *rule, const struct code_region *region,
		      struct goroutine *goroutine);

/* Goes on from where the goroutine last stopped. */
void go_resume(struct frame_state *frame, const struct goroutine *goroutine);
