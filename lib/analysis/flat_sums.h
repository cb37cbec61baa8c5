/*
 * What each function costs, without its stacks. Such sums add up over hosts and hours, and stay as
 * few as the functions. They give the ranking that the stacks would, but for its callers.
 *
 * Only a whole answer tells which frames of one name are one function. So a stack is charged once
 * for each name in it, to the list of its frames of that name, which is nearly always one frame.
 * The list is kept as a short stack, and ends in the leaf if it has that.
 */
#pragma once

#include "profile/profile.h"

enum flat_kind {
	FLAT_FUNCTION, /* the stack is such a list */
	FLAT_STACK,    /* a whole stack */
	FLAT_HIDDEN,   /* no stack: the samples that ended in a runtime's own frames */
	FLAT_UNSEEN,   /* a hidden frame that still bears on how its namesakes are spelt */
};

/* With which of --frames a sum counts. These values are stored. */
enum flat_view {
	SHOWN_IN_BOTH,
	SHOWN_IN_ALL,
	SHOWN_IN_PROGRAM,
};

struct flat_key {
	uint32_t stack; /* of the profile that goes with the sums, as is the event */
	uint16_t event;
	uint8_t kind;
	uint8_t view;
};

/* Sums wrap, so adding the negative of one takes it back. */
struct amount {
	uint64_t count;
	uint64_t weight;
};

struct flat_cost {
	struct amount self;
	struct amount callees; /* only a FLAT_FUNCTION has any */
};

/* Zeroed, there are none. */
struct flat_sums {
	INTERNED(struct flat_key) keys;
	ARRAY(struct flat_cost) costs; /* by key */
};

static inline void flat_cost_add(struct flat_cost *sum, const struct flat_cost *cost)
{
	sum->self.count += cost->self.count;
	sum->self.weight += cost->self.weight;
	sum->callees.count += cost->callees.count;
	sum->callees.weight += cost->callees.weight;
}

/* For CLEANUP(flat_sums_release). */
void flat_sums_release_cleanup(struct flat_sums *sums);

/* Returns the index of @key, or -ENOMEM. */
int flat_sums_add(struct flat_sums *sums, struct flat_key key, const struct flat_cost *cost);

/*
 * Turns each FLAT_STACK into sums of the other kinds. @profile has no samples, and is left with
 * only the stacks of @sums, under new ids. After -ENOMEM, both are only fit to be released.
 *
 * SHOWN_IN_BOTH is for a part of some later answer. It makes the sums of either view, and leaves
 * those stacks whole whose view may depend on the other parts. The empty stack always stays.
 */
int flatten_stacks(struct profile *profile, struct flat_sums *sums, enum flat_view view);
