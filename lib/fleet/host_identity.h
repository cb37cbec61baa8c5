/* The host that a window comes from, as the fleet knows it. */
#pragma once

#include "profile/string_list.h"

#define HOST_LABEL "host"

struct host_identity {
	const char *host;
	const char *labels; /* "key=value" lines, as a sample has its free-form labels */
};

/* Whether @identity has a label of this name. No process may speak for its host. */
static inline bool host_has_label(const struct host_identity *identity, struct sized_string key)
{
	struct label_line own;
	for (const char *lines = identity->labels; next_label(&lines, &own);)
		if (is_string(key, own.key.text, own.key.length))
			return true;
	return is_string(key, HOST_LABEL, strlen(HOST_LABEL));
}
