/* How much a profile holds, and how far it can be trusted. */
#pragma once

#include "base/clock.h"
#include "profile/profile.h"

struct summary {
	int64_t covered_ns; /* how much of the range profd was sampling in */
	uint32_t n_cpus;

	/* Of the profile's own samples. */
	enum event_unit unit;
	bool is_measured; /* and so has no sampling noise */
	uint64_t weight;
	uint64_t count;
	uint64_t truncated;
	uint64_t unnamed; /* the innermost frame has no symbol */
	uint64_t shortest_period;
	uint64_t longest_period;

	/* Of all samples in the range, selected or not. */
	uint64_t kept;
	uint64_t idle;
	uint64_t lost;
};

/* Events have different units, so only those called @name, a string of @profile, are added up. */
int summarize_event(const struct profile *profile, uint32_t name, struct summary *ret);

/* For a profile of one event. Of several, it takes the first sample's. */
int summarize(const struct profile *profile, struct summary *ret);

/* @part of @whole, from 0 to 1. Nothing of nothing is 0. */
static inline double share_of(uint64_t part, uint64_t whole)
{
	return whole ? (double)part / (double)whole : 0;
}

/* For qsort(): the larger comes first. */
static inline int descending(double a, double b)
{
	return (a < b) - (a > b);
}

static inline bool unit_is_time(enum event_unit unit)
{
	return unit == UNIT_CPU_NS || unit == UNIT_WAIT_NS;
}

/*
 * For CPU time, the cores kept busy during @covered_ns; for counts and bytes, how many a second;
 * and for a level, itself.
 */
static inline double rate_of(uint64_t weight, int64_t covered_ns, enum event_unit unit)
{
	if (unit == UNIT_HELD_BYTES)
		return (double)weight;
	return share_of(weight, covered_ns) * (unit_is_time(unit) ? 1 : NS_PER_S);
}

/* A profile from another tool may have no times, and then has no rates. */
static inline bool lacks_times(const struct summary *summary)
{
	return summary->count && !summary->covered_ns;
}

static inline bool has_cores(const struct summary *summary)
{
	return summary->unit == UNIT_CPU_NS && summary->covered_ns;
}

/* Idle samples are never lost, so they would only flatter this share. */
static inline double summary_lost_share(const struct summary *summary)
{
	return share_of(summary->lost, summary->kept + summary->lost);
}

/* What other tools call @unit. */
static inline const char *unit_word(enum event_unit unit)
{
	if (unit_is_time(unit))
		return "nanoseconds";
	return unit == UNIT_COUNT ? "count" : "bytes";
}
