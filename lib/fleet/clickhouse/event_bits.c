#include "fleet/clickhouse/event_bits.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "profile/measures.h"
#include "profile/waiting.h"

#define ALL_OFF 0xffff0000U

enum {
	BIT_OF_WAITS = 16,
	FIRST_SHARED_BIT,
};

uint32_t event_off_bit(struct sized_string event)
{
	/* One is never off, and the other is never pushed. */
	if (is_string(event, EVENT_CPU, strlen(EVENT_CPU)) ||
	    is_string(event, EVENT_LOOKS, strlen(EVENT_LOOKS)))
		return 0;
	if (is_string(event, EVENT_OFF_CPU, strlen(EVENT_OFF_CPU)) ||
	    is_string(event, EVENT_WALL, strlen(EVENT_WALL)))
		return 1U << BIT_OF_WAITS;
	uint64_t hash = XXH3_64bits(event.text, event.length);
	return 1U << (FIRST_SHARED_BIT + hash % (32 - FIRST_SHARED_BIT));
}

/* None is pushed, and its bit would pass for that of an event that was on. */
static bool is_measure(struct sized_string event)
{
	for (size_t i = 0; i < N_MEASURES; i++)
		if (is_string(event, measures[i].name, strlen(measures[i].name)))
			return true;
	return false;
}

uint32_t events_off_in(const struct profile *window)
{
	uint32_t bits = window->spans.n ? ALL_OFF : 0;
	ARRAY_FOR_EACH(span, &window->spans) {
		if (!span->events)
			return 0;
		const char *list = profile_string(window, span->events);
		for (struct sized_string event; next_in_list(&list, &event);)
			if (!is_background_event(event.text, event.length) && !is_measure(event))
				bits &= ~event_off_bit(event);
	}
	/* A summary may have samples from just before its spans. */
	for (size_t id = 1; id < window->events.n; id++)
		if (!profile_event_is_background(window, id) &&
		    !profile_event_is_of_looks(window, id))
			bits &= ~event_off_bit(
				sized(profile_string(window, window->events.items[id].name)));
	return bits;
}
