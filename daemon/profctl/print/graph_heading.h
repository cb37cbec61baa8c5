/* What a file says of itself, for an @answer or for how it differs from @base, which may be NULL.
 */
#pragma once

#include <limits.h>

#include "query/question.h"

struct graph_title {
	char text[NAME_MAX + 64];
};

/* @what is for a file with no @base: "Flame graph". */
struct graph_title graph_title(const struct answer *answer, const struct answer *base,
			       const char *what);

/* The lines of the heading. The caller frees them. NULL if memory runs out. */
char *graph_caption(const struct answer *answer, const struct answer *base);

/* The lines of write_selection(), which the caller frees. Gives an exit status. */
int graph_selection(const struct answer *answer, const struct answer *base, char **ret);
