#include "fleet/clickhouse/event_bits.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define ALL_OFF 0xffff0000U

enum {
	BIT_OF_WAITS = 16,
	FIRST_SHARED_BIT,
};

static bool is_named(const char *event, size_t length, const char *name)
{
	return length == strlen(name) && memcmp(event, name, length) == 0;
}

uint32_t event_off_bit(const char *event, size_t length)
{
	if (is_named(event, length, EVENT_CPU))
		return 0;
	if (is_named(event, length, EVENT_OFF_CPU) || is_named(event, length, EVENT_WALL))
		return 1U << BIT_OF_WAITS;
	return 1U << (FIRST_SHARED_BIT + XXH3_64bits(event, length) % (32 - FIRST_SHARED_BIT));
}

uint32_t events_off_in(const struct profile *window)
{
	uint32_t bits = window->spans.n ? ALL_OFF : 0;
	ARRAY_FOR_EACH(span, &window->spans) {
		if (!span->events)
			return 0;
		for (const char *line = profile_string(window, span->events); *line;) {
			size_t length = strcspn(line, "\n");
			bits &= ~event_off_bit(line, length);
			line += length + !!line[length];
		}
	}
	/* A summary may have samples from just before its spans. */
	for (size_t id = 1; id < window->events.n; id++) {
		const char *name = profile_string(window, window->events.items[id].name);
		bits &= ~event_off_bit(name, strlen(name));
	}
	return bits;
}
