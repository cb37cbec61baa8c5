/* Questions about a fleet. ClickHouse filters and sums, and the answer is a profile like any. */
#pragma once

#include "fleet/http.h"
#include "profile/selector.h"

enum {
	MAX_FLEET_KEYS = 16,	   /* to group by, and as many to select by */
	MAX_FLEET_STACKS = 100000, /* in an answer */
};

/* What a selector cannot say. */
struct fleet_filter {
	selector_strings hosts;	 /* names or globs */
	selector_strings focus;	 /* RE2 patterns: if there are any, some frame must match one */
	selector_strings ignore; /* no frame may match any */
};

struct fleet_question {
	const struct selector *selector;
	const struct fleet_filter *filter;
	const char *const *keys; /* the labels that the answer keeps apart; it has no others */
	size_t n_keys;
	bool all_labels;
	/*
	 * Roughly the most sums that have a whole stack. The lightest stacks beyond it keep only
	 * their leaf, under FOLDED_NAME, so totals and a function's own cost are always exact.
	 */
	size_t max_sums;
};

/*
 * The answer covers the windows that overlap the selector's range, and its spans those times at
 * which any selected host was sampling. A sample's host is its free-form label "host". There are no
 * threads, CPUs or addresses.
 */
int fleet_query(struct http *http, const struct fleet_question *question, struct profile **ret,
		uint64_t *ret_n_hosts, struct error *error);
