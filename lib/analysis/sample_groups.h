/* Samples sorted by the values of some labels, where a call tree keeps too little. */
#pragma once

#include "analysis/keys.h"

struct label_values {
	uint32_t strings[MAX_KEYS];
};

/* Zeroed but for @keys, it is ready for group_samples(). */
struct sample_groups {
	const struct key_list *keys;
	struct string_table strings;
	INTERNED(struct label_values) values; /* by group */
	uint32_t *of_sample;		      /* the group of each sample */
};

/* Returns 0 or -ENOMEM. */
int group_samples(struct sample_groups *groups, const struct profile *profile);

/* For CLEANUP(sample_groups_release). */
void sample_groups_release_cleanup(struct sample_groups *groups);
