/* The events of a `perf script`, which get profd's names and units once all are known. */
#pragma once

#include "format/input.h"
#include "format/perf/heading.h"

enum {
	MAX_PERF_EVENTS = 4096,
};

struct perf_event {
	enum event_unit unit;
	uint64_t weight;
	uint64_t count;
	uint64_t shortest_period;
	uint64_t longest_period;
};

/* Zeroed, there are none. An event's id in the profile is its index here + 1. */
struct perf_events {
	struct string_table names; /* as perf has them */
	ARRAY(struct perf_event) list;
};

void perf_events_release(struct perf_events *events);

/* Counts a sample, but not its weight, and returns its event's index. -E2BIG if there are too many.
 */
int perf_events_count(struct perf_events *events, const struct perf_heading *heading);

/* Sets the events of @input, its default one, and their other names. */
int perf_events_finish(const struct perf_events *events, struct input *input);
