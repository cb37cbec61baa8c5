/* What a profile says of off-cpu time: what each wait was for, and which came from looks. */
#pragma once

#include "base/clock.h"
#include "profile/profile.h"
#include "profile/string_list.h"

#define WAIT_KEY "wait" /* a free-form label */
#define WAIT_IDLE_LINE WAIT_KEY "=idle"

/* In a span's events: off-cpu was on, but coarsely. */
#define EVENT_LOOKS "looks"

/* The period of the off-cpu samples that looks give. Traced waits have none. */
#define LOOK_PERIOD_NS NS_PER_S

static inline bool profile_event_is_of_looks(const struct profile *profile, uint32_t id)
{
	const struct profile_event *event = &profile->events.items[id];
	return event->period == LOOK_PERIOD_NS &&
	       strcmp(profile_string(profile, event->name), EVENT_OFF_CPU) == 0;
}

/* Whether the labels @id are those of a thread that is waiting for work. */
static inline bool profile_labels_are_idle(const struct profile *profile, uint32_t id)
{
	return list_has(profile_string(profile, profile->labels.items[id].extra), WAIT_IDLE_LINE);
}
