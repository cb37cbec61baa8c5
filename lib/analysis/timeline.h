/* A profile cut into equal steps of time. */
#pragma once

#include "analysis/sample_groups.h"
#include "analysis/summary.h"

enum {
	MAX_STEPS = 10000,
	MAX_SERIES = 64,
};

struct step {
	int64_t start_ns;
	int64_t end_ns;
	int64_t covered_ns; /* 0: profd was off */
	uint64_t lost;
	uint64_t samples;
	uint64_t weight;
};

struct series {
	uint32_t group; /* of struct sample_groups */
	uint64_t weight;
	uint64_t peak; /* its most weight in a step that it dominates, or 0 */
};

/*
 * The @n_busiest groups get a series, and so does each that dominates a step. Beyond @most, the
 * very busiest is kept first, then those that dominate, and then the others.
 */
struct series_limits {
	size_t n_busiest;
	size_t most;
};

struct timeline {
	ARRAY(struct step) steps;
	ARRAY(struct series) series; /* the heaviest first */
	uint64_t *weights;	     /* by step, and then by series */
	bool has_damage;	     /* so a gap need not be a time when profd was off */
};

/* A round step that cuts @length_ns into few enough rows for one screen. */
int64_t choose_step(int64_t length_ns);

/* The last time, up to @time_ns, at which the local clock showed a multiple of @step_ns. */
int64_t round_down_time(int64_t time_ns, int64_t step_ns);

/*
 * @profile's samples were summed in steps counted from @from_ns. *@ret starts zeroed, and is
 * released in any case. Returns 0, -ENOMEM, or -E2BIG beyond MAX_STEPS.
 */
int timeline_build(const struct profile *profile, int64_t from_ns, int64_t step_ns,
		   const struct sample_groups *groups, struct series_limits limits,
		   struct timeline *ret);

/* For CLEANUP(timeline_release). */
void timeline_release_cleanup(struct timeline *timeline);

static inline const uint64_t *step_weights(const struct timeline *timeline, const struct step *step)
{
	return timeline->weights + (step - timeline->steps.items) * timeline->series.n;
}
