/* Samples sorted by the values of some labels, for a verb that needs more than a call tree keeps.
 */
#pragma once

#include "profctl/cli/selection.h"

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

/* A failure prints, and gives an exit status. */
int group_samples(struct sample_groups *groups, const struct profile *profile);

/* For CLEANUP(sample_groups_release). */
void sample_groups_release_cleanup(struct sample_groups *groups);

/* An object with a member for each key. A missing value is null. */
json_t *group_labels_json(const struct sample_groups *groups, uint32_t group);
