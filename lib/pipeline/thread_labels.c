#include "pipeline/thread_labels.h"

#define KEY_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"

/* A process may not pass for another. */
static bool is_allowed_key(const char *key)
{
	static const char *const own_keys[] = { "pid",	  "tid",    "uid",  "cpu",	 "comm",
						"thread", "cgroup", "unit", "container", "host" };
	for (size_t i = 0; i < ARRAY_SIZE(own_keys); i++)
		if (strcasecmp(key, own_keys[i]) == 0)
			return false;
	return *key && !key[strspn(key, KEY_LETTERS)];
}

static int compare_keys(const void *left, const void *right)
{
	const struct thread_label *a = left, *b = right;
	return strcmp(a->key, b->key);
}

int thread_labels_add(struct profile *profile, uint32_t id, const struct thread_label *labels,
		      size_t size)
{
	struct thread_label kept[MAX_THREAD_LABELS];
	size_t n = 0;
	for (size_t i = 0; i < MIN(size / sizeof(*labels), MAX_THREAD_LABELS); i++) {
		struct thread_label *label = memcpy(&kept[n], &labels[i], sizeof(*label));
		label->key[sizeof(label->key) - 1] = label->value[sizeof(label->value) - 1] = '\0';
		for (char *line_end; (line_end = strchr(label->value, '\n'));)
			*line_end = ' ';
		n += label->value[0] && is_allowed_key(label->key);
	}
	if (!n)
		return (int)id;
	qsort(kept, n, sizeof(*kept), compare_keys);

	char text[sizeof(kept) + 1];
	size_t length = 0;
	for (size_t i = 0; i < n; i++)
		if (!i || compare_keys(&kept[i - 1], &kept[i]))
			length += snprintf(text + length, sizeof(text) - length, "%s%s=%s",
					   length ? "\n" : "", kept[i].key, kept[i].value);
	int extra = profile_add_string(profile, text);
	struct profile_labels result = profile->labels.items[id];
	result.extra = extra;
	return extra < 0 ? extra : profile_add_labels(profile, &result);
}
