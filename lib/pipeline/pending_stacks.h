/*
 * The frames of unwound samples, while they wait. A recording may have very many that are alike,
 * and they outlast the live table's ids, so they share a table of their own.
 */
#pragma once

#include "pipeline/sample.h"

/* Zeroed, it is empty. It only grows, until it is renewed. */
struct pending_stacks {
	struct importer in, out;
	uint64_t memo; /* for the importers' ids */
	uint64_t bytes;
};

int pending_stacks_put(struct pending_stacks *stacks, struct live_table *live,
		       const struct frame_array *frames, struct stack_and_labels *ret);

/* Gives the frames back, with the live table's present ids. */
int pending_stacks_get(struct pending_stacks *stacks, struct live_table *live,
		       struct stack_and_labels ids, struct frame_array *ret);

/* Begins an empty table, into which @move must move the ids that are still needed. */
void pending_stacks_renew(struct pending_stacks *stacks,
			  void (*move)(void *context, struct importer *importer), void *context);
