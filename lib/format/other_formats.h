/* The formats that profd knows and does not read, so that a refusal can say what to do. */
#pragma once

#include "base/macro.h"

struct other_format {
	const char *name; /* follows "it is" */
	const char *remedy;
};

/* NULL if the start of @bytes is like none. */
const struct other_format *other_format_of(const void *bytes, size_t size);
