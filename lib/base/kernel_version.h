/* Which kernels profd must not sample on. */
#pragma once

#include "base/macro.h"

#define GOOD_KERNELS "6.1.36, 6.3.10 or later"

enum kernel_verdict {
	KERNEL_FINE,
	KERNEL_TOO_OLD,
	KERNEL_MAY_FREEZE, /* reading user memory in the timer's interrupt can deadlock */
};

/* From what `uname -r` and `uname -v` print. */
enum kernel_verdict kernel_judge(const char *release, const char *version);

/* Why a kernel that is not fine will not do, as a clause. */
const char *kernel_objection(enum kernel_verdict verdict);
