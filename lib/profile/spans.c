#include "profile/spans.h"

bool span_has_event(const struct profile *profile, const struct profile_span *span,
		    const char *event)
{
	if (!span->events || !event)
		return true;
	const char *name = strcmp(event, EVENT_WALL) == 0 ? EVENT_OFF_CPU : event;
	for (const char *line = profile_string(profile, span->events); *line;) {
		size_t length = strcspn(line, "\n");
		if (length == strlen(name) && memcmp(line, name, length) == 0)
			return true;
		line += length + !!line[length];
	}
	return false;
}

void profile_keep_spans_of(struct profile *profile, const char *event)
{
	size_t n_kept = 0;
	ARRAY_FOR_EACH(span, &profile->spans)
		if (span_has_event(profile, span, event))
			profile->spans.items[n_kept++] = *span;
	profile->spans.n = n_kept;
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
