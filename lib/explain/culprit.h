/* Which program, and which of its functions, a rise is in. */
#pragma once

#include "analysis/functions/path_set.h"
#include "analysis/summary.h"

/* One side of the comparison. With no time covered, it counts as nothing. */
struct side {
	const struct profile *profile;
	int64_t covered_ns;
};

/* The value of the label @key that rose most, or NULL. The caller frees it. Returns 0 or -ENOMEM.
 */
int find_rising_label(const struct side sides[N_SIDES], const char *key, char **ret);

struct culprit {
	char *function; /* NULL if the rise is spread over many */
	uint32_t line;	/* or 0 */
	double share;	/* of the whole rise, with its callees */
	char *callee;	/* the library's function through which most of that goes, or NULL */
	bool is_leaf;	/* so most of that is its own time */
};

/*
 * The innermost function of the program's own that holds most of the rise. *@ret starts zeroed,
 * and is released in any case. Returns 0 or -ENOMEM.
 */
int find_culprit(const struct side sides[N_SIDES], bool is_takeover, struct culprit *ret);

void culprit_release(struct culprit *culprit);
