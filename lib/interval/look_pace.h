/* When to look at the blocked threads, and what each look weighs. */
#pragma once

#include "base/clock.h"

struct look_pace {
	int64_t period_ns; /* the mean gap */
	int64_t last_ns;
	int n_cpus;
	unsigned seed;
};

struct look_pace look_pace_start(int64_t now_ns, int n_cpus);

/* When the next is due. */
int64_t look_pace_next(struct look_pace *pace);

/* Begins a look, and returns its weight. */
int64_t look_pace_weigh(struct look_pace *pace, int64_t now_ns);

/* Slows down while looks are dear. The last one took @cost_ns of CPU time. */
void look_pace_adapt(struct look_pace *pace, int64_t cost_ns);
