#include "analysis/sample_groups.h"

static int find_group(struct sample_groups *groups, const struct profile *profile,
		      const struct profile_sample *sample)
{
	struct label_values values = { 0 };
	for (size_t i = 0; i < groups->keys->n; i++) {
		char scratch[LABEL_VALUE_SIZE];
		const char *value = profile_label(profile, sample, groups->keys->items[i], scratch);
		int id = string_table_add(&groups->strings, value, strlen(value));
		if (id < 0)
			return id;
		values.strings[i] = id;
	}
	return INTERN(&groups->values, &values);
}

int group_samples(struct sample_groups *groups, const struct profile *profile)
{
	groups->of_sample = calloc(profile->samples.n + 1, sizeof(*groups->of_sample));
	if (!groups->of_sample)
		return -ENOMEM;
	for (size_t i = 0; i < profile->samples.n; i++) {
		int group = find_group(groups, profile, &profile->samples.items[i]);
		if (group < 0)
			return -ENOMEM;
		groups->of_sample[i] = group;
	}
	return 0;
}

void sample_groups_release_cleanup(struct sample_groups *groups)
{
	string_table_release(&groups->strings);
	INTERNED_RELEASE(&groups->values);
	free(groups->of_sample);
}
