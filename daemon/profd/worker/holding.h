/* Finished samples that are kept out of the live table for a while, across its generations. */
#pragma once

#include "profd/worker/live.h"
#include "profile/import.h"

/* Zeroed, it is empty. */
struct holding {
	struct profile *profile; /* the stacks, labels and events that they refer to */
	struct importer in, out;
	uint32_t generation;
	size_t n_samples, n_forgotten;
};

/* Each rewrites the ids of @sample: from the live table's to the holding's, and back. */
int holding_put(struct holding *holding, struct live *live, struct profile_sample *sample);
int holding_peek(struct holding *holding, struct live *live, struct profile_sample *sample);

/* One of the samples that were put in is needed no more. */
void holding_forget_one(struct holding *holding);

/* Whether most of it is of samples that were forgotten. */
bool holding_is_wasteful(const struct holding *holding);

/* Calls @visit with @argument for each sample that is held, until one fails. */
typedef int holding_walker(void *context, int (*visit)(void *argument, struct profile_sample *),
			   void *argument);

/* Keeps only what those samples refer to, and rewrites their ids. If it fails, nothing changes. */
void holding_compact(struct holding *holding, holding_walker *walk, void *context);

size_t holding_bytes(const struct holding *holding);
