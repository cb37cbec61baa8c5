/*
 * Whether a series of rates did something unusual, and when. A rise is usual if the series has
 * others like it, and was not long without them before: that is periodic work, or noise.
 */
#pragma once

#include "base/macro.h"

/* In steps. */
struct shift_rules {
	size_t first_step;   /* a shift must last into this one, or a later one */
	size_t min_baseline; /* above 0 */
	size_t max_period;   /* of work that is taken for periodic from two runs alone */
	double min_rise;
	double min_ratio;
	double min_amount; /* the rise times the steps that it lasts */
};

struct shift {
	size_t start, end;
	double before,
		during; /* the means of all steps before @start, and of its own past any ramp */
};

enum shift_verdict {
	SHIFT_NONE,
	SHIFT_RECURRING,
	SHIFT_UNUSUAL,
};

/* Returns a verdict or -ENOMEM. *@ret is set unless that is SHIFT_NONE. */
int find_shift(const double *rates, size_t n, const struct shift_rules *rules, struct shift *ret);

static inline double shift_rise(const struct shift *shift)
{
	return shift->during - shift->before;
}
