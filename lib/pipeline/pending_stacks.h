/*
 * The frames of unwound samples, while they wait. A recording may have very many that are alike,
 * and they outlast the live table's ids, so they share tables of their own.
 */
#pragma once

#include "pipeline/sample.h"

/* Zeroed, it is none. */
struct pending_stack {
	struct stack_table *table;
	struct stack_and_labels ids;
};

/* Zeroed, it is empty. */
struct pending_stacks {
	struct stack_table *current;
	uint64_t bytes;
};

int pending_stacks_put(struct pending_stacks *stacks, struct live_table *live,
		       const struct frame_array *frames, struct pending_stack *ret);

/* Gives the frames back, with the live table's present ids. */
int pending_stacks_get(struct pending_stack stack, struct live_table *live,
		       struct frame_array *ret);

void pending_stacks_drop(struct pending_stacks *stacks, struct pending_stack stack);

/* Lets the current table go with its last stack, or now if it has none. */
void pending_stacks_retire(struct pending_stacks *stacks);
