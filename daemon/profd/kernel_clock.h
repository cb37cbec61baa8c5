/*
 * The clocks as the kernel's records give them. Those of a process in a time namespace are ahead of
 * these or behind, and profd may itself be in one.
 */
#pragma once

#include "base/clock.h"

/* Before any thread starts, and while /proc can be read. */
void kernel_clock_init(void);

/* For CLOCK_BOOTTIME or CLOCK_MONOTONIC. Not for a time that a system call will be given. */
int64_t kernel_clock_ns(clockid_t clock);
