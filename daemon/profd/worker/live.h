/* The live table: the profile that new samples go into, until the history ends its segment. */
#pragma once

#include "profile/profile.h"

enum {
	MAX_LIVE_SAMPLES = 1 << 20 /* reached only if the history cannot take them */
};

struct importer;

/* What holds ids for longer than a generation, and has samples to add up to the last moment. */
struct live_holder {
	void (*flush)(void *context);
	void (*move)(void *context, struct importer *importer);
	void *context;
};

struct live {
	struct profile *profile;
	uint32_t generation; /* from 1; a cached id holds only for the generation that it is from */
	struct live_holder holder;
};

static inline int live_add_sample(struct live *live, const struct profile_sample *sample)
{
	return live->profile->samples.n < MAX_LIVE_SAMPLES
		       ? ARRAY_PUSH(&live->profile->samples, *sample)
		       : -ENOMEM;
}
