/*
 * Which kernels profd must not sample on. On them, reading user memory in the timer's interrupt can
 * deadlock. No probe shows that safely, so this one thing goes by a kernel's name.
 */
#pragma once

#include "base/macro.h"

#define GOOD_KERNELS "Linux 6.1.36, 6.3.10 or later, or RHEL 9.4 or later"

enum kernel_verdict {
	KERNEL_FINE,
	KERNEL_MAY_FREEZE,
	KERNEL_EL9_MAY_FREEZE,
	KERNEL_UNVETTED, /* older than the fault, but so is what profd needs */
};

/* From what `uname -r` and `uname -v` print. */
enum kernel_verdict kernel_judge(const char *release, const char *version);

/* Why a kernel will not do that is not fine, though it has every feature. It is a clause. */
const char *kernel_objection(enum kernel_verdict verdict);
