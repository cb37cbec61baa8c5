/* A profile as a graph: what each frame costs by itself, and each call with all below it. */
#pragma once

#include "profile/profile.h"

struct cost {
	uint64_t weight;
	uint64_t count;
};

struct call {
	uint32_t caller; /* frames */
	uint32_t callee;
};

struct call_graph {
	struct cost *self; /* by frame; frame 0 has the samples with no frame that is kept */
	INTERNED(struct call) calls;
	ARRAY(struct cost) call_costs; /* by call */
};

/*
 * Keeps the frames for which @is_kept is true, or all if it is NULL: the rest count in their
 * nearest kept caller. *@ret starts zeroed, and is released in any case.
 */
int call_graph_build(const struct profile *profile, const bool *is_kept, struct call_graph *ret);

/* For CLEANUP(call_graph_release). */
void call_graph_release_cleanup(struct call_graph *graph);
