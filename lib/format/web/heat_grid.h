/* How the page's heat map divides time: columns across, and cells of a column down. */
#pragma once

#include "base/clock.h"

#define MAX_FINE_GRID_NS (20 * NS_PER_MINUTE)

struct heat_grid {
	int64_t cell_ns;
	int64_t n_rows;
	int64_t origin_ns; /* where the first column begins */
};

/* Seconds and their fiftieths while the columns fit on a screen, and coarser beyond. */
static inline struct heat_grid heat_grid_for(int64_t sampled_ns)
{
	if (sampled_ns <= MAX_FINE_GRID_NS)
		return (struct heat_grid){ .cell_ns = 20 * NS_PER_MS, .n_rows = 50 };
	if (sampled_ns <= 3 * NS_PER_HOUR)
		return (struct heat_grid){ .cell_ns = 2 * NS_PER_S, .n_rows = 30 };
	if (sampled_ns <= NS_PER_DAY)
		return (struct heat_grid){ .cell_ns = NS_PER_MINUTE, .n_rows = 10 };
	if (sampled_ns <= 3 * NS_PER_DAY)
		return (struct heat_grid){ .cell_ns = 5 * NS_PER_MINUTE, .n_rows = 12 };
	return (struct heat_grid){ .cell_ns = (sampled_ns / (1000 * NS_PER_DAY) + 1) * NS_PER_HOUR,
				   .n_rows = 24 };
}

static inline int64_t heat_column_ns(const struct heat_grid *grid)
{
	return grid->cell_ns * grid->n_rows;
}
