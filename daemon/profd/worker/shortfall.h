/*
 * CPU time that the kernel kept from the BPF program: it skips a tick while BPF is busy on that
 * CPU, and stops a timer that it has throttled. Skipped ticks alone would blame us for other
 * processes' time, and the kernel's count alone for sampling noise. So only what both show is
 * counted.
 */
#pragma once

#include "base/macro.h"

/* Running totals. */
struct time_reading {
	int64_t used_ns;    /* by the kernel's count; negative if that is not to be had */
	int64_t sampled_ns; /* the periods of the ticks that found what we watch */
	int64_t skipped_ns; /* those of the ticks that never came */
};

/* Zeroed, it is ready. Zero it again when the kernel's count starts over. */
struct shortfall {
	struct time_reading base;
	bool has_base;
	bool is_proven; /* the last window was short by more than chance */
};

/* Returns how many samples were missed since the last call. */
uint64_t shortfall_update(struct shortfall *shortfall, const struct time_reading *now,
			  int64_t period_ns);
