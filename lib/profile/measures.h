/*
 * Measures: events that are read from the kernel's counts for each cgroup, and not sampled. Their
 * samples have LABELS_MEASURE, no process and no stack, and no span counts them as kept or lost.
 *
 * Each is told of twice, because stalls do not add up: for the machine (LABELS_MACHINE), and for
 * each cgroup. A question about one measure gets one telling: see selector.h. The samples of a
 * level at one moment are a single snapshot, of the machine and all its cgroups: see levels.h.
 */
#pragma once

#include "base/clock.h"
#include "profile/profile.h"

#define MEASURE_INTERVAL_NS (5 * NS_PER_S)

enum measure_id {
	MEASURE_CPU_USED,
	MEASURE_THROTTLED,
	MEASURE_CPU_STALL,
	MEASURE_MEMORY_STALL,
	MEASURE_IO_STALL,
	MEASURE_MEMORY,
	MEASURE_OOM_KILLS,
	N_MEASURES,
};

struct measure {
	const char *name;
	enum event_unit unit;
	bool is_stall;	   /* time in which some task waited, so one cgroup's overlaps another's */
	const char *needs; /* of the kernel, in words */
};

extern const struct measure measures[N_MEASURES];

/* NULL if @event, which may be NULL, is none. */
const struct measure *measure_find(const char *event);

static inline bool sample_is_measured(const struct profile *profile,
				      const struct profile_sample *sample)
{
	return profile->labels.items[sample->labels].flags & LABELS_MEASURE;
}

size_t profile_count_measured(const struct profile *profile);
