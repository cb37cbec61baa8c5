/* What a sample comes to, by its event: its weight, its unit, and where its stack ends. */
#pragma once

#include "abi/record.h"
#include "profd/worker/live.h"
#include "profile/event_spec.h"

struct weighing {
	const struct event_list *events;
	struct {
		uint32_t generation;
		uint32_t id;
	} cached[MAX_EVENT_SPECS];
};

/* Sets the event and the weight of @sample. A wait's is not known yet, so it is not for waits. */
int weigh(struct weighing *weighing, struct live *live, const struct sample_cause *cause,
	  struct profile_sample *sample);

/* @stack without the innermost frames that only served to take the sample. */
uint32_t trim_stack(const struct profile *profile, enum event_source source, uint32_t stack);
