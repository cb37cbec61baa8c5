/*
 * The rows of CFI that the tracker has given lately. A sample's innermost address is often new, but
 * most of a function's body is one row, so the rule cache's misses seldom need the tracker.
 */
#pragma once

#include "unwind/elfutils/tracker.h"

enum {
	N_ROW_SETS = 1 << 13,
	N_ROW_WAYS = 4,
};

struct cached_row {
	uint64_t key;	     /* of its function; 0 in a free entry */
	uint32_t start, end; /* from that function's start */
	struct rule rule;
};

/* Zeroed, it is empty. */
struct row_cache {
	struct cached_row sets[N_ROW_SETS][N_ROW_WAYS]; /* each with the latest used first */
};

/* An address of a file's own, and what cfi_image_find() has said of it. */
struct cfi_place {
	uint64_t address, function;
	const struct indexed_section *section;
};

/* As tracker_find_row(). The region's table has its serial number. */
bool row_cache_find(struct row_cache *cache, struct tracker *tracker, uint32_t pid,
		    const struct code_region *region, struct cfi_place place, struct rule *ret);
