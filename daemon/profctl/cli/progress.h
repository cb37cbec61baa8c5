/*
 * A line on stderr that says what is taking long. It appears after half a second, only on a
 * terminal, and leaves no trace. For the main thread.
 */
#pragma once

/* Replaces any line that is showing by one about @work, or with NULL by none. */
void progress_show(const char *work);

/* Must come before any other output. It does nothing if no work has begun. */
void progress_end(void);
