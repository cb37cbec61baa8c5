/* How the page's heat map divides time: columns across, and cells of a column down. */
#pragma once

#include "base/clock.h"

struct heat_grid {
	int64_t cell_ns;
	int64_t n_rows;
};

/* Seconds and their fiftieths while the columns fit on a screen, and coarser beyond. */
static inline struct heat_grid heat_grid_for(int64_t range_ns)
{
	if (range_ns <= 20 * NS_PER_MINUTE)
		return (struct heat_grid){ 20 * NS_PER_MS, 50 };
	if (range_ns <= 3 * NS_PER_HOUR)
		return (struct heat_grid){ 2 * NS_PER_S, 30 };
	if (range_ns <= NS_PER_DAY)
		return (struct heat_grid){ NS_PER_MINUTE, 10 };
	if (range_ns <= 3 * NS_PER_DAY)
		return (struct heat_grid){ 5 * NS_PER_MINUTE, 12 };
	return (struct heat_grid){ (range_ns / (1000 * NS_PER_DAY) + 1) * NS_PER_HOUR, 24 };
}
