/* Finished samples that are kept out of the live table for a while, across its generations. */
#pragma once

#include "profd/worker/live.h"
#include "profile/import.h"

/* Zeroed, it is empty. */
struct holding {
	struct profile *profile; /* the stacks, labels and events that they refer to */
	struct importer in, out;
	uint32_t generation;
	size_t n_samples;
};

/* Each rewrites the ids of @sample: from the live table's to the holding's, and back. */
int holding_put(struct holding *holding, struct live *live, struct profile_sample *sample);
int holding_peek(struct holding *holding, struct live *live, struct profile_sample *sample);

/* One of the samples that were put in is needed no more. */
void holding_forget_one(struct holding *holding);

size_t holding_bytes(const struct holding *holding);
