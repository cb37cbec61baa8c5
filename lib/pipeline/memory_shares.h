/* How max-memory is shared out among all that the worker holds. */
#pragma once

#include "base/macro.h"

/*
 * What has a size of its own: the caches of rules and names, elfutils' tracker, the kernel's names,
 * cgroups' paths, the live table and the backlog.
 */
#define FIXED_BYTES (26 * MIB)

/* The parts of the rest. */
enum memory_share {
	SHARE_FILES = 13,
	SHARE_COMPILED_CODE = 6,
	SHARE_INTERVALS = 4,
	SHARE_PROCESSES = 3,
	SHARE_PENDING = 3, /* at least: they also get what compiled code leaves unused */
	SHARE_INTERPRETED_CODE = 1,
	SHARE_QUERIES = 2,    /* at least: they also get what the others leave unused */
	SHARE_LIVE_TABLE = 1, /* what a young segment may have beyond the usual */
	N_MEMORY_PARTS = 33,
};

_Static_assert(SHARE_FILES + SHARE_COMPILED_CODE + SHARE_INTERVALS + SHARE_PROCESSES +
			       SHARE_PENDING + SHARE_INTERPRETED_CODE + SHARE_QUERIES +
			       SHARE_LIVE_TABLE ==
		       N_MEMORY_PARTS,
	       "the shares make the whole");

static inline uint64_t memory_share(uint64_t max_memory_bytes, enum memory_share share)
{
	return (max_memory_bytes - FIXED_BYTES) / N_MEMORY_PARTS * share;
}
