/* Lowers the rate while the worker falls behind or passes its CPU budget, and raises it again
 * after. */
#pragma once

#include "base/macro.h"

/* Running totals. */
struct load_reading {
	int64_t time_ns;
	int64_t cpu_ns; /* of the draining thread: a lower rate would not make a query cheaper */
	uint64_t n_read;
	uint64_t n_dropped; /* by full rings */
};

struct governor {
	uint64_t configured_hz;
	double budget_cores;
	uint64_t hz;
	const char *reason; /* "" at the configured rate */
	struct load_reading last;
	unsigned n_bad_windows, n_good_windows;
};

/* Goes back to the full rate if the settings differ. */
void governor_configure(struct governor *governor, uint64_t hz, double budget_cores);

/* Sets @hz and @reason. */
void governor_update(struct governor *governor, const struct load_reading *now);
