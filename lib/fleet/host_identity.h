/* Where a window comes from. */
#pragma once

#include "fleet/row_binary.h"

#define HOST_LABEL "host"

struct origin {
	const char *host;
	const char *labels; /* "key=value" lines, as a sample has its free-form labels */
};

struct label_line {
	struct sized_string key, value;
};

/* Takes the first line off *@lines. False at their end. */
static inline bool next_label(const char **lines, struct label_line *ret)
{
	const char *line = *lines;
	size_t length = strcspn(line, "\n"), key_length = strcspn(line, "=\n");
	size_t value_at = MIN(key_length + 1, length);
	*ret = (struct label_line){ { line, key_length }, { line + value_at, length - value_at } };
	*lines += length + (line[length] == '\n');
	return *line;
}

static inline bool is_string(struct sized_string string, const char *text, size_t length)
{
	return string.length == length && memcmp(string.text, text, length) == 0;
}

/* Whether @origin has a label of this name. No process may speak for its host. */
static inline bool origin_has_key(const struct origin *origin, struct sized_string key)
{
	struct label_line own;
	for (const char *lines = origin->labels; next_label(&lines, &own);)
		if (is_string(key, own.key.text, own.key.length))
			return true;
	return is_string(key, HOST_LABEL, strlen(HOST_LABEL));
}
