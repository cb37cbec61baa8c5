/* A call tree flattened: the cost of each function within each group, wherever it was called. */
#pragma once

#include "analysis/call_tree.h"

struct rank {
	uint32_t group;	   /* the tree's node for the innermost label, or its root */
	uint32_t function; /* 0 in a tree that has only groups */
	struct call_cost self;
	struct call_cost total; /* a recursive stack counts once */
};

typedef ARRAY(struct rank) ranking;

/* In the order of the tree. *@ret starts zeroed, and is released in any case. */
int rank_functions(const struct call_tree *tree, ranking *ret);
int rank_groups(const struct call_tree *tree, ranking *ret);

/* For CLEANUP(ranking_release). */
static inline void ranking_release_cleanup(ranking *ranks)
{
	ARRAY_RELEASE(ranks);
}
