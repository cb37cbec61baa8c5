/*
 * Sheds load while the worker falls behind or passes its CPU budget, and takes it on again after.
 * The timer answers only for its own part: other events' floods are thinned, and never slow it.
 */
#pragma once

#include "base/macro.h"

/* Running totals. */
struct load_reading {
	int64_t time_ns;
	int64_t cpu_ns;	 /* of the draining thread: a lower rate would not make a query cheaper */
	uint64_t n_read; /* the timer's samples */
	uint64_t n_dropped; /* of those, by full rings */
	uint64_t n_others_read;
};

struct governor {
	uint64_t configured_hz;
	double budget_cores;
	uint64_t hz;
	const char *reason;    /* "" at the configured rate */
	unsigned hit_halvings; /* see struct sampler_control */
	struct load_reading last;
	unsigned n_bad_windows, n_good_windows;
};

/* Goes back to the full rate if the settings differ. */
void governor_configure(struct governor *governor, uint64_t hz, double budget_cores);

/* Sets @hz, @reason and @hit_halvings. */
void governor_update(struct governor *governor, const struct load_reading *now);
