/* Which kernels profd must not sample on. */
#pragma once

#include "base/macro.h"

enum kernel_verdict {
	KERNEL_FINE,
	KERNEL_TOO_OLD,
	KERNEL_MAY_FREEZE, /* reading user memory in the timer's interrupt can deadlock */
};

/* From what `uname -r` and `uname -v` print. */
enum kernel_verdict kernel_judge(const char *release, const char *version);

/* Logs why the running kernel will not do. */
int kernel_check(bool allow_unsafe);
