/* Questions about a fleet. ClickHouse filters and sums, and the answer is a profile like any. */
#pragma once

#include "analysis/flat_profile.h"
#include "analysis/functions/patterns.h"
#include "fleet/http.h"

enum {
	MAX_FLEET_KEYS = 16,	   /* to group by, and as many to select by */
	MAX_FLEET_STACKS = 100000, /* in an answer */
};

struct fleet_question {
	const struct selector *selector;
	selector_strings hosts;	  /* names or globs */
	struct patterns patterns; /* here they are RE2's */
	const char *const *keys;  /* the labels that the answer keeps apart; it has no others */
	size_t n_keys;
	bool all_labels;
	/*
	 * Roughly the most sums that have a whole stack. The lightest stacks beyond it keep only
	 * their leaf, under FOLDED_NAME, so totals and a function's own cost are always exact.
	 */
	size_t max_sums;
	/* If a flat profile will do, which is far quicker: its view. Otherwise 0. */
	enum flat_view flat_view;
};

/* The caller frees the profile, and releases the rest. */
struct fleet_answer {
	struct profile *profile;
	struct flat_rest flat;
	uint64_t n_hosts;
};

/*
 * The answer covers the windows that overlap the selector's range, and its spans those times at
 * which any selected host was sampling. A sample's host is its free-form label "host". There are no
 * threads, CPUs or addresses.
 */
int fleet_query(struct http *http, const struct fleet_question *question, struct fleet_answer *ret,
		struct error *error);
