/* How the page's heat map divides time: columns across, and cells of a column down. */
#pragma once

#include "base/clock.h"
#include "base/macro.h"

struct heat_grid {
	int64_t cell_ns;
	int64_t n_rows;
	int64_t origin_ns; /* where the first column begins */
};

/* Seconds and their fiftieths while the columns fit on a screen, and coarser beyond. */
static inline struct heat_grid heat_grid_for(int64_t sampled_ns, int64_t min_cell_ns)
{
	static const struct {
		int64_t max_sampled_ns, cell_ns, n_rows;
	} grids[] = {
		{ 20 * NS_PER_MINUTE, 20 * NS_PER_MS, 50 },
		{ 3 * NS_PER_HOUR, 2 * NS_PER_S, 30 },
		{ NS_PER_DAY, NS_PER_MINUTE, 10 },
		{ 3 * NS_PER_DAY, 10 * NS_PER_MINUTE, 6 },
	};
	for (size_t i = 0; i < ARRAY_SIZE(grids); i++)
		if (sampled_ns <= grids[i].max_sampled_ns && min_cell_ns <= grids[i].cell_ns)
			return (struct heat_grid){ .cell_ns = grids[i].cell_ns,
						   .n_rows = grids[i].n_rows };
	return (struct heat_grid){ .cell_ns = (sampled_ns / (1000 * NS_PER_DAY) + 1) * NS_PER_HOUR,
				   .n_rows = 24 };
}

static inline int64_t heat_column_ns(const struct heat_grid *grid)
{
	return grid->cell_ns * grid->n_rows;
}
