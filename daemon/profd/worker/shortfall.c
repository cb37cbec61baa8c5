#include "profd/worker/shortfall.h"

#include <math.h>

enum {
	STANDARD_ERRORS = 3,
	/* A window grows until it proves a shortfall, which by this size takes 3%. */
	MAX_WINDOW_SAMPLES = 10000,
};

uint64_t shortfall_update(struct shortfall *shortfall, const struct time_reading *now,
			  int64_t period_ns)
{
	const struct time_reading *base = &shortfall->base;
	int64_t used_ns = now->used_ns - base->used_ns,
		skipped_ns = now->skipped_ns - base->skipped_ns;
	int64_t short_ns = used_ns - (now->sampled_ns - base->sampled_ns);
	int64_t n_due = used_ns / period_ns, n_missed = MIN(short_ns, skipped_ns) / period_ns;
	bool is_suspect = shortfall->has_base && used_ns >= 0 && skipped_ns > 0;

	double chance = STANDARD_ERRORS * sqrt((double)MAX(n_due, 1));
	bool is_proven = is_suspect && (double)n_missed > chance;
	/* A loss that is known to go on needs no new proof, so its last moments count too. */
	bool counts = is_proven || (is_suspect && shortfall->is_proven && n_missed > 0);
	shortfall->is_proven = is_proven;
	if (counts || !is_suspect || n_due > MAX_WINDOW_SAMPLES)
		*shortfall = (struct shortfall){ *now, now->used_ns >= 0, is_proven };
	return counts ? n_missed : 0;
}
