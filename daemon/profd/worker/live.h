/* The live table: the profile that new samples go into, until the history ends its segment. */
#pragma once

#include "profile/profile.h"

struct live {
	struct profile *profile;
	uint32_t generation; /* from 1; a cached id holds only for the generation that it is from */
};
