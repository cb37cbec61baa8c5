/* What a sample comes to, by its event: where its stack ends, its weight, and where it goes. */
#pragma once

#include "pipeline/sample.h"
#include "pipeline/totals.h"
#include "profile/event_spec.h"

/* Zeroed but for the first three fields, it is ready. */
struct events {
	struct event_list list;
	struct live_table *live;
	struct totals *totals;
	struct intervals *intervals;
	uint64_t memos[MAX_EVENT_SPECS];
};

enum interval_kind events_interval_kind(const struct events *events, uint32_t event);

/* Interns the stack, which must have all its names, and records the sample. */
int events_add_sample(struct events *events, struct sample *sample,
		      const struct frame_array *frames);
