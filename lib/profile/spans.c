#include "profile/spans.h"

#include "profile/waiting.h"

/* For wall time, its waits must have been on. With a NULL @event, any will do. */
static bool span_has_event(const struct profile *profile, const struct profile_span *span,
			   const char *event)
{
	if (!span->events || !event)
		return true;
	const char *list = profile_string(profile, span->events);
	if (strcmp(event, EVENT_WALL) == 0 || strcmp(event, EVENT_OFF_CPU) == 0)
		return list_has(list, EVENT_OFF_CPU) || list_has(list, EVENT_LOOKS);
	return list_has(list, event);
}

bool profile_has_looks(const struct profile *profile)
{
	ARRAY_FOR_EACH(span, &profile->spans)
		if (list_has(profile_string(profile, span->events), EVENT_LOOKS))
			return true;
	return false;
}

void profile_keep_spans_of(struct profile *profile, const char *event)
{
	ARRAY_KEEP_IF(span, &profile->spans, span_has_event(profile, span, event));
}

int profile_find_times_without(const struct profile *profile, const char *event,
			       range_array *ranges)
{
	size_t n_off = 0;
	ARRAY_FOR_EACH(span, &profile->spans) {
		if (span_has_event(profile, span, event))
			continue;
		if (n_off++ && ranges->items[ranges->n - 1].end_ns == span->start_ns)
			ranges->items[ranges->n - 1].end_ns = span->end_ns;
		else if (ARRAY_PUSH(ranges, span_range(span)) < 0)
			return -ENOMEM;
	}
	/* A sample that had to wait for a file comes with later spans than its own. */
	return n_off && n_off == profile->spans.n ? ARRAY_PUSH(ranges, RANGE_ALL) : 0;
}

bool ranges_hold(const range_array *ranges, int64_t time_ns)
{
	ARRAY_FOR_EACH(range, ranges)
		if (time_ns >= range->start_ns && time_ns < range->end_ns)
			return true;
	return false;
}
