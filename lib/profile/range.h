/* Stretches of time. */
#pragma once

#include "profile/profile.h"

/* [start_ns, end_ns) */
struct time_range {
	int64_t start_ns;
	int64_t end_ns;
};

#define RANGE_ALL ((struct time_range){ 0, INT64_MAX })
/* Empty, and what range_union() starts from. */
#define RANGE_NONE ((struct time_range){ INT64_MAX, 0 })

static inline int64_t valid_time(int64_t time_ns)
{
	return MIN(MAX(time_ns, 0), MAX_TIME_NS);
}

static inline bool range_is_empty(struct time_range range)
{
	return range.start_ns >= range.end_ns;
}

static inline struct time_range range_intersection(struct time_range a, struct time_range b)
{
	return (struct time_range){ MAX(a.start_ns, b.start_ns), MIN(a.end_ns, b.end_ns) };
}

static inline struct time_range range_union(struct time_range a, struct time_range b)
{
	return (struct time_range){ MIN(a.start_ns, b.start_ns), MAX(a.end_ns, b.end_ns) };
}

static inline bool range_overlaps(struct time_range a, struct time_range b)
{
	return !range_is_empty(range_intersection(a, b));
}

static inline bool range_contains(struct time_range outer, struct time_range inner)
{
	return outer.start_ns <= inner.start_ns && inner.end_ns <= outer.end_ns;
}

/* A span of no length still has counts, so it takes up one nanosecond. */
static inline struct time_range span_range(const struct profile_span *span)
{
	return (struct time_range){ span->start_ns, MAX(span->end_ns, span->start_ns + 1) };
}

/* The part of @total that falls before @time_ns, if it is spread evenly over @range. */
static inline uint64_t share_before(uint64_t total, struct time_range range, int64_t time_ns)
{
	return (unsigned __int128)total * (uint64_t)(time_ns - range.start_ns) /
	       (uint64_t)(range.end_ns - range.start_ns);
}

/* Parts of one range add up to the whole, because each is a difference of running shares. */
static inline uint64_t share_within(uint64_t total, struct time_range range, struct time_range part)
{
	return share_before(total, range, part.end_ns) - share_before(total, range, part.start_ns);
}
