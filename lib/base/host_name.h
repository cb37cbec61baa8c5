/* The machine's name. A container has a name of its own, so it may be told the machine's. */
#pragma once

#include "base/macro.h"

static inline void host_name(char *name, size_t size)
{
	const char *given = getenv("PROFD_HOST");
	if (given && *given)
		snprintf(name, size, "%s", given);
	else
		gethostname(name, size);
}
