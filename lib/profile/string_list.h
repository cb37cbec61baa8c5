/* Lists that a profile keeps in one string, a line each: free-form labels, and a span's events. */
#pragma once

#include "base/array.h"

/* Borrowed, and with no NUL at its end. */
struct sized_string {
	const char *text;
	size_t length;
};

static inline struct sized_string sized(const char *text)
{
	return (struct sized_string){ text, strlen(text) };
}

static inline bool is_string(struct sized_string string, const char *text, size_t length)
{
	return string.length == length && memcmp(string.text, text, length) == 0;
}

/* Takes the first line off *@list. False at its end. */
static inline bool next_in_list(const char **list, struct sized_string *ret)
{
	*ret = (struct sized_string){ *list, strcspn(*list, "\n") };
	*list += ret->length + !!ret->text[ret->length];
	return *ret->text;
}

static inline bool list_has(const char *list, const char *wanted)
{
	for (struct sized_string line; next_in_list(&list, &line);)
		if (is_string(line, wanted, strlen(wanted)))
			return true;
	return false;
}

struct label_line {
	struct sized_string key, value;
};

/* The same for lines of "key=value". */
static inline bool next_label(const char **list, struct label_line *ret)
{
	struct sized_string line;
	bool has_line = next_in_list(list, &line);
	size_t key_length = strcspn(line.text, "=\n"), value_at = MIN(key_length + 1, line.length);
	*ret = (struct label_line){ { line.text, key_length },
				    { line.text + value_at, line.length - value_at } };
	return has_line;
}
