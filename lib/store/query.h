/* Answers a question from the finest parts that can be read in reasonable time. */
#pragma once

#include "profile/selector.h"
#include "store/backlog.h"

struct query {
	sqlite3 *db; /* or NULL */
	/* Copied before the query, so some may have reached @db since. */
	block_array unwritten;
	const struct selector *selector;
	int64_t deadline_ns;
	uint64_t max_bytes;	 /* of memory; an answer that needs more is folded */
	int64_t damaged_segment; /* set to the newest in which damage was met */
};

/* All that an answer to @selector can cover, once it is widened. */
struct time_range query_reach(const struct selector *selector);

int query_run(struct query *query, struct profile **ret);
