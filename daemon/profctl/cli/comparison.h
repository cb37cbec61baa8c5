/* Which two sets of samples diff compares. Failures print, and give an exit status. */
#pragma once

#include "profctl/cli/selection.h"

struct comparison {
	const char *at;
	int64_t window_ns;
	struct backend base; /* used only if it has a path */
	const char *base_since;
	const char *base_until;
};

/* Sets the backend and the range of each question, which is a copy of the selection's. */
int plan_comparison(struct comparison *comparison, struct selection *selection,
		    struct question *before, struct question *after);
