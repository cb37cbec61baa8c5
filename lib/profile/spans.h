/* Which events were on when. Time in which an event was off says nothing of it, not even zero. */
#pragma once

#include "profile/range.h"

/* Keeps those in which @event was on, or for wall time its waits. NULL stands for any. */
void profile_keep_spans_of(struct profile *profile, const char *event);

/* Whether off-cpu came from looks in any span. */
bool profile_has_looks(const struct profile *profile);

/* Whether @next, of the same profile, starts where @span ends, and tells of the same sampling. */
static inline bool span_continues(const struct profile_span *span, const struct profile_span *next)
{
	return next->start_ns == span->end_ns && next->n_cpus == span->n_cpus &&
	       next->events == span->events;
}

static inline void span_extend(struct profile_span *span, const struct profile_span *next)
{
	span->end_ns = next->end_ns;
	span->kept += next->kept;
	span->idle += next->idle;
	span->lost += next->lost;
}

typedef ARRAY(struct time_range) range_array;

/* Appends the times in which @event was off: all time, if no span of @profile has it. */
int profile_find_times_without(const struct profile *profile, const char *event,
			       range_array *ranges);

bool ranges_hold(const range_array *ranges, int64_t time_ns);
