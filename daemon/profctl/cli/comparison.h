/* Which two sets of samples diff compares. Failures print, and give an exit status. */
#pragma once

#include "query/question.h"

struct comparison {
	const char *at;
	int64_t window_ns;
	struct source base; /* used only if it has a path */
	const char *base_since;
	const char *base_until;
};

/* Fills in the source and the range of each question. */
int plan_comparison(struct comparison *comparison, struct selection *selection,
		    struct question *before, struct question *after);
