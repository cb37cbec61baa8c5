#include "profile/short_names.h"

enum {
	ID_LENGTH = 64
};

static bool may_hold_id(const char *value)
{
	for (size_t length; *value; value += length ?: 1)
		if ((length = strspn(value, "0123456789abcdef")) >= ID_LENGTH)
			return true;
	return false;
}

/* A fleet's answer has the names as free-form labels, so they are asked for by their keys. */
static bool name_labels(const struct profile *profile, uint32_t id, const char *key,
			const char *value, struct short_name *ret)
{
	const struct profile_sample sample = { .labels = id };
	const char *container = profile_string(profile, profile->labels.items[id].container);
	char scratch[3][LABEL_VALUE_SIZE];
	if (!*container || strcmp(profile_label(profile, &sample, key, scratch[0]), value) != 0 ||
	    !strstr(basename(value), container))
		return false;
	const char *name = profile_label(profile, &sample, "container_name", scratch[0]);
	join_short_name(profile_label(profile, &sample, "namespace", scratch[1]),
			profile_label(profile, &sample, "pod", scratch[2]), name, ret->text,
			sizeof(ret->text));
	snprintf(ret->id, sizeof(ret->id), "%s", container);
	ret->labels = id;
	return *name;
}

bool find_short_name(const struct profile *profile, const char *key, const char *value,
		     struct short_name *ret)
{
	struct short_name first = { 0 }, other;
	for (uint32_t id = may_hold_id(value) ? 1 : UINT32_MAX; id < profile->labels.n; id++) {
		if (!name_labels(profile, id, key, value, &other))
			continue;
		/* It was renamed, or a user has made up a container with the same id. */
		if (*first.text && strcmp(first.text, other.text) != 0)
			return false;
		first = other;
	}
	if (*first.text)
		*ret = first;
	return *first.text;
}
