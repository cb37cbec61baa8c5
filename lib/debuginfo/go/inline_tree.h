/*
 * The calls that Go's compiler inlined into a function. Its pclntab gives each address an index in
 * an array of calls, but does not say how that array is laid out, nor from Go 1.18 on where it is.
 * So each possibility is tried on many functions, and one is believed if it alone fits them all.
 */
#pragma once

#include "debuginfo/go/lines.h"

struct go_call {
	const char *name; /* borrowed from the table */
	bool is_wrapper;
	int32_t parent;	    /* a lower index, or -1 for the function itself */
	int32_t file, line; /* of the call, in the parent */
};

struct go_tree_format;

struct go_inline_tree {
	struct go_lines *table;
	const struct go_tree_format *format; /* NULL if none is believed */
	uint64_t base;			     /* what funcdata is relative to */
	uint8_t wrapper_id;

	/* Of the selected function. */
	uint64_t address; /* of its array, or 0 */
	go_steps indexes; /* -1 only where the code is known to be its own */
};

/* Finds the format for @table, which must outlive the zeroed @tree. Returns 0 or -ENOMEM. */
int go_inline_tree_open(struct go_inline_tree *tree, struct go_lines *table);
void go_inline_tree_release(struct go_inline_tree *tree);
DEFINE_CLEANUP(struct go_inline_tree *, go_inline_tree_release)

/* Turns to the table's selected function. Returns 0 or -ENOMEM. */
int go_inline_tree_select(struct go_inline_tree *tree);

/* Needs the function's positions. False if there is no such call, or it makes no sense. */
bool go_inline_tree_get(const struct go_inline_tree *tree, int32_t index, struct go_call *ret);
