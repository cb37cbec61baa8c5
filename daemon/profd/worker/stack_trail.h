/*
 * Adds stacks to the live table. A thread's next stack mostly begins like its last one, and finding
 * a node costs two cache misses, so each thread's last path is kept and followed while it fits.
 */
#pragma once

#include "profd/worker/live.h"

enum {
	N_TRAILS = 256,
	MAX_TRAIL_DEPTH = 127,
};

/* Threads may share one, since it is only followed where it fits. Zeroed, it is empty. */
struct stack_trail {
	uint32_t generation;
	uint32_t depth;
	struct {
		uint32_t frame, node;
	} steps[MAX_TRAIL_DEPTH];
};

struct stack_builder {
	struct profile *profile;
	struct stack_trail *trail;
	uint32_t depth;
	int stack; /* its id so far, or the first error */
};

static inline struct stack_builder stack_begin(struct live *live, struct stack_trail *trails,
					       uint32_t tid)
{
	struct stack_trail *trail = &trails[tid % N_TRAILS];
	if (trail->generation != live->generation)
		trail->depth = 0;
	trail->generation = live->generation;
	return (struct stack_builder){ .profile = live->profile, .trail = trail };
}

/* Adds a callee, or passes on an error in @frame. */
static inline void stack_push(struct stack_builder *builder, int frame)
{
	if (UNLIKELY(builder->stack < 0 || frame < 0)) {
		builder->stack = builder->stack < 0 ? builder->stack : frame;
		return;
	}
	struct stack_trail *trail = builder->trail;
	uint32_t depth = builder->depth++;
	if (depth < trail->depth && trail->steps[depth].frame == (uint32_t)frame) {
		builder->stack = (int)trail->steps[depth].node;
		return;
	}
	builder->stack = profile_add_node(builder->profile, builder->stack, frame);
	if (depth < MAX_TRAIL_DEPTH && builder->stack >= 0) {
		trail->steps[depth].frame = frame;
		trail->steps[depth].node = builder->stack;
		trail->depth = depth + 1;
	}
}
