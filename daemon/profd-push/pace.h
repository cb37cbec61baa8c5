/* How many parts of series go in a request, and how soon the next may follow. */
#pragma once

#include "fleet/series.h"

/* Zeroed, it is at full size. */
struct pace {
	unsigned n_halvings; /* of the number of parts */
	size_t too_large;    /* the size of a request that the server did not take, or 0 */
	int64_t next_ns;     /* by CLOCK_BOOTTIME */
};

/* How many of the @n @parts go next: at least one. */
size_t pace_count(const struct pace *pace, const struct series_part *parts, size_t n);

/* Those were sent at @start_ns, and @err is what batch_send() made of it. */
void pace_note(struct pace *pace, const struct series_part *parts, size_t n, int64_t start_ns,
	       int err);
