/* The labels by whose values samples are grouped. */
#pragma once

#include "profile/selector.h"

enum {
	MAX_KEYS = 8,
	MAX_KEYS_TEXT = 256,
};

struct key_list {
	const char *items[MAX_KEYS]; /* for profile_label() */
	size_t n;
	char text[MAX_KEYS_TEXT]; /* room for the items */
};

#define BY_COMM ((struct key_list){ .items = { "comm" }, .n = 1 })

static inline bool lists_key(const struct key_list *keys, const char *key)
{
	for (size_t i = 0; i < keys->n; i++)
		if (strcmp(keys->items[i], key) == 0)
			return true;
	return false;
}

static inline bool keys_need_threads(const struct key_list *keys)
{
	return lists_key(keys, "tid") || lists_key(keys, "thread") || lists_key(keys, "cpu");
}

static inline bool keys_need_cgroups(const struct key_list *keys)
{
	return lists_key(keys, "unit") || lists_key(keys, "cgroup") ||
	       lists_key(keys, "container") || lists_key(keys, "container_name") ||
	       lists_key(keys, "pod") || lists_key(keys, "namespace") || lists_key(keys, "uid");
}
