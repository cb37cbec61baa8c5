#include "profctl/cli/grouping.h"

#include <ctype.h>

/* profd's own labels may be typed in any case. A free-form one is as its program spelt it. */
static void normalize_key(char *key)
{
	char *lower = strdupa(key);
	for (char *letter = lower; *letter; letter++)
		*letter = (char)tolower((unsigned char)*letter);
	if (is_standard_key(lower) || strcmp(lower, "host") == 0)
		memcpy(key, lower, strlen(key));
}

const char *flag_keys(const char *text, void *field)
{
	struct key_list *keys = field;
	if ((size_t)snprintf(keys->text, sizeof(keys->text), "%s", text) >= sizeof(keys->text))
		return "too long";
	for (; *text; text++)
		if (!isprint((unsigned char)*text) || *text == '=')
			return "expected labels, from " STANDARD_KEYS;

	keys->n = 0;
	char *rest = keys->text;
	for (char *key; (key = strtok_r(rest, ", ", &rest));) {
		if (keys->n == MAX_KEYS)
			return "more than 8 labels";
		normalize_key(key);
		if (lists_key(keys, key))
			return "a label is named twice";
		keys->items[keys->n++] = key;
	}
	return keys->n ? NULL : "expected labels, from " STANDARD_KEYS;
}

/* Removes @key from @keys, and says whether it was there. */
static bool take_key(struct key_list *keys, const char *key)
{
	size_t n_before = keys->n;
	ARRAY_KEEP_IF(item, keys, strcasecmp(*item, key) != 0);
	return keys->n < n_before;
}

const char *flag_grouping(const char *text, void *field)
{
	struct grouping *grouping = field;
	struct key_list *labels = &grouping->labels;
	const char *problem = flag_keys(text, labels);
	if (problem)
		return problem;

	bool by_file = take_key(labels, "file");
	if (take_key(labels, "function"))
		grouping->identity = by_file ? CALLS_BY_NAME_AND_FILE : CALLS_BY_NAME;
	else
		grouping->identity = by_file ? CALLS_BY_FILE : CALLS_NONE;

	/* A number alone says little, once its process has gone. */
	if (lists_key(labels, "pid") && !lists_key(labels, "comm") && labels->n < MAX_KEYS)
		labels->items[labels->n++] = "comm";
	return NULL;
}

const char *flag_sort(const char *text, void *field)
{
	bool *by_total = field;
	*by_total = strcasecmp(text, "total") == 0;
	return *by_total || strcasecmp(text, "self") == 0 ? NULL : "expected self or total";
}
