/*
 * A profile as people read it: stacks merged by function and not by address, under a level for
 * each label to group by. A tree may hold a second profile, the base, to compare with.
 */
#pragma once

#include "analysis/functions/function_set.h"
#include "analysis/keys.h"
#include "analysis/summary.h"

/* What makes two frames the same node. A name is as functions.h gives it. */
enum call_identity {
	CALLS_BY_NAME,
	CALLS_BY_NAME_AND_FILE,
	CALLS_BY_FILE,
	CALLS_NONE, /* the tree has only its groups */
};

struct call_tree_options {
	const struct key_list *keys; /* outermost first */
	enum call_identity identity;
	enum text_style style;
	bool shows_files; /* beside the names */
};

struct call_function {
	uint32_t name;	 /* string, in the tree's style, with no suffix for the kind */
	uint32_t file;	 /* string: the newest of its paths, if the identity has it */
	uint32_t kind;	 /* enum frame_kind, or CALL_GROUP */
	uint32_t member; /* its id in the tree's set, if the identity has the name and the file */
};

struct call_cost {
	uint64_t weight[N_SIDES];
	uint64_t count[N_SIDES];
};

struct call_node {
	uint32_t parent;
	uint32_t function;
	uint32_t depth;
	struct call_cost self;
	struct call_cost total;
};

struct call_tree {
	struct string_table strings;
	struct function_set *set; /* NULL in a tree that has only groups */
	INTERNED(struct call_function) functions;
	ARRAY(struct call_node) nodes;	       /* depth first from the root, and siblings by name */
	ARRAY(uint32_t) sample_nodes[N_SIDES]; /* where each sample of a profile ends */
	uint32_t max_depth;
	size_t n_groups;
	bool has_base;
	struct summary summaries[N_SIDES];
};

/* @base may be NULL. The tree borrows nothing. */
int call_tree_new(const struct profile *profile, const struct profile *base,
		  const struct call_tree_options *options, struct call_tree **ret);
void call_tree_free(struct call_tree *tree);
DEFINE_CLEANUP(struct call_tree *, call_tree_free)

static inline const char *call_name(const struct call_tree *tree, uint32_t function)
{
	return string_table_get(&tree->strings, tree->functions.items[function].name);
}

static inline const char *call_file(const struct call_tree *tree, uint32_t function)
{
	return string_table_get(&tree->strings, tree->functions.items[function].file);
}

/* A side without samples does not know its unit. */
static inline enum event_unit call_tree_unit(const struct call_tree *tree)
{
	return tree->summaries[tree->summaries[SIDE_MAIN].count ? SIDE_MAIN : SIDE_BASE].unit;
}

static inline void call_cost_add(struct call_cost *sum, const struct call_cost *cost)
{
	for (int side = 0; side < N_SIDES; side++) {
		sum->weight[side] += cost->weight[side];
		sum->count[side] += cost->count[side];
	}
}
