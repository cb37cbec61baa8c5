/* A flame graph before it is drawn: which frames it has, where, and in what tone. */
#pragma once

#include "analysis/change.h"

enum {
	MAX_FLAME_FRAMES = 100000, /* beyond this, the narrowest count only in their callers */
};

struct flame_frame {
	const struct call_node *node;
	double left; /* from 0 to 1, as is the width */
	double width;
	char tone[16]; /* a class of web/tones.css */
};

/*
 * In a graph of a change, a frame's width is the sum of its two rates, so that code which has gone
 * shows as clearly as code which is new.
 */
struct flame {
	const struct call_tree *tree;
	ARRAY(struct flame_frame) frames; /* in the tree's order */
	size_t n_omitted;
};

/* A deploy may move a file, and its functions are still the same. */
static inline enum call_identity graph_identity(bool is_change)
{
	return is_change ? CALLS_BY_NAME : CALLS_BY_NAME_AND_FILE;
}

/* *@flame is zeroed but for its tree, which has samples. It is released in any case. */
int flame_lay_out(struct flame *flame);

/* For CLEANUP(flame_release). */
void flame_release_cleanup(struct flame *flame);

/* What the script in the page draws from. NULL if memory runs out. */
json_t *flame_json(const struct flame *flame);
json_t *function_json(const struct call_tree *tree, uint32_t id);
