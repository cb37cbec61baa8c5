/* A call tree flattened: the cost of each function within each group, wherever it was called. */
#pragma once

#include "analysis/call_tree.h"

/* What a rank stands for: labels, and perhaps a function or a file as well. */
struct grouping {
	struct key_list labels;
	enum call_identity identity;
};

static inline bool ranks_functions(const struct grouping *grouping)
{
	return grouping->identity == CALLS_BY_NAME || grouping->identity == CALLS_BY_NAME_AND_FILE;
}

/* Functions, and no labels. */
extern const struct grouping by_function;

struct rank {
	uint32_t group;	   /* the tree's node for the innermost label, or its root */
	uint32_t function; /* 0 in a tree that has only groups */
	struct call_cost self;
	struct call_cost total; /* a recursive stack counts once */
	/*
	 * If one caller brings most of the total, it is this one: its index + 1 before any sorting.
	 * It brings at least @caller_lead of both sides' weight.
	 */
	uint32_t caller;
	uint64_t caller_lead;
};

typedef ARRAY(struct rank) ranking;

/* In the order of the tree. *@ret starts zeroed, and is released in any case. */
int rank_functions(const struct call_tree *tree, ranking *ret);

/* They borrow from @grouping. */
struct call_tree_options tree_options_for(const struct grouping *grouping);

/* Makes the tree too. @base may be NULL. Both results are as *@ret is above. */
int rank_profile(const struct grouping *grouping, const struct profile *profile,
		 const struct profile *base, struct call_tree **ret_tree, ranking *ret);

static inline const struct call_cost *rank_cost(const struct rank *rank, bool by_total)
{
	return by_total ? &rank->total : &rank->self;
}

/* The costliest come first. */
void ranking_sort(ranking *ranks, bool by_total);
