/*
 * Wakes the worker for the first mapping, fork or exit after a quiet spell, and for no later one. A
 * wake-up costs the program an interrupt, and a perf ring's threshold for one cannot be changed. So
 * the side band's own rings wake only when they fill, and each CPU has a small second one, which
 * wakes for every record and is never read. The kernel passes over it while it seems to be full.
 */
#pragma once

#include <linux/perf_event.h>

#include "profd/link.h"

struct doorbells {
	bool are_on;
	size_t n;
	struct perf_event_mmap_page *pages[MAX_CPUS];
};

int doorbells_open(struct doorbells *doorbells, const struct worker_setup *setup);

/* What came while they were off has not rung. */
void doorbells_turn(struct doorbells *doorbells, bool is_on);
