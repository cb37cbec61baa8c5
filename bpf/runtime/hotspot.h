/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * Reads the counters that change when a JVM's code or methods may have given way to others, so that
 * the worker can trust what it knows while they stand still.
 */
#pragma once

#include "core/scratch.h"

/* The end of an entry of hsperfdata whose name has 20 to 27 letters. */
struct perf_counter {
	__u64 name_start, name_middle[2], name_end;
	__u64 value;
};

/* The worker chooses the address, so it gets only a value that follows the right name. */
static __always_inline bool read_counter(struct target target, __u64 address, const char middle[16],
					 __u64 *ret)
{
	struct perf_counter counter;
	__u64 wanted[2];
	__builtin_memcpy(wanted, middle, sizeof(wanted));
	read_user(target, &counter, sizeof(counter),
		  (address + sizeof(counter.value) - sizeof(counter)));
	*ret = counter.value;
	return counter.name_middle[0] == wanted[0] && counter.name_middle[1] == wanted[1];
}

static __always_inline int hotspot_count_in(struct target target, struct scratch *scratch,
					    const struct runtime_config *config)
{
	struct hotspot_counts counts;
	if (!scratch || !config ||
	    !read_counter(target, config->words[HOTSPOT_COMPILES], "ci.totalCompiles",
			  &counts.n_compiles) ||
	    !read_counter(target, config->words[HOTSPOT_UNLOADS], ".cls.unloadedCla",
			  &counts.n_unloads))
		return 0;
	struct section_head *section =
		begin_section(scratch, SECTION_HOTSPOT_COUNTS, sizeof(counts));
	if (!section)
		return 0;
	*(struct hotspot_counts *)(section + 1) = counts;
	section->size = sizeof(counts);
	end_section(scratch, section);
	return 0;
}

__noinline int hotspot_count(struct scratch *scratch, const struct runtime_config *config)
{
	return hotspot_count_in(RUNNING_TASK, scratch, config);
}
