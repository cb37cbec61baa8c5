/*
 * A line on stderr that says what is taking long. It appears after half a second, only on a
 * terminal, and leaves no trace. For the main thread.
 */
#pragma once

#include "base/macro.h"

/* Replaces any line that is showing. */
PRINTF(1) void progress_begin(const char *format, ...);

/* Must come before any other output. It does nothing if no work has begun. */
void progress_end(void);
