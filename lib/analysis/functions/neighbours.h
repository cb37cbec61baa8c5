/* One function of a call tree, wherever it was inlined: finding it, and its callers and callees. */
#pragma once

#include "analysis/functions/patterns.h"
#include "analysis/ranking.h"

struct neighbourhood {
	struct rank own; /* its function is the costliest of the tree's that are it, or 0 */
	/*
	 * Costliest first. A neighbour's total is that of the stacks that have the call, however
	 * often, and its self is that of those which end in the callee.
	 */
	ranking callers;
	ranking callees;
};

/* Of the tree's @function. *@ret starts zeroed, and is released in any case. 0 or -ENOMEM. */
int find_neighbours(const struct call_tree *tree, uint32_t function, struct neighbourhood *ret);

/* A name that no other function of @tree has. The caller frees it. NULL if memory runs out. */
char *call_full_name(const struct call_tree *tree, uint32_t function);

/* The function of @ranks that has that name, or had it in an earlier tree; or 0. */
uint32_t find_by_full_name(const struct call_tree *tree, const ranking *ranks, const char *name);

/*
 * Leaves in @ranks those that are most like @text, each function once and the costliest first. A
 * name counts before a match of @pattern, which may be NULL. Returns 0 or -ENOMEM.
 */
int keep_matches(const struct call_tree *tree, const char *text, const struct pattern *pattern,
		 ranking *ranks);

/* For CLEANUP(neighbourhood_release). */
void neighbourhood_release_cleanup(struct neighbourhood *neighbourhood);
