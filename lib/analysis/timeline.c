#include "analysis/timeline.h"

#include "profile/range.h"

enum {
	STEPS_ON_SCREEN = 36,
};

/* A group dominates a step with this share of it, unless it would hardly show beside the busiest.
 */
#define MIN_SHARE_OF_STEP 0.2
#define MIN_SHARE_OF_BUSIEST_STEP 0.02

int64_t choose_step(int64_t length_ns)
{
	static const int64_t steps_ns[] = {
		10 * NS_PER_MS,	    20 * NS_PER_MS,    50 * NS_PER_MS,	   100 * NS_PER_MS,
		200 * NS_PER_MS,    500 * NS_PER_MS,   NS_PER_S,	   2 * NS_PER_S,
		5 * NS_PER_S,	    10 * NS_PER_S,     30 * NS_PER_S,	   NS_PER_MINUTE,
		2 * NS_PER_MINUTE,  5 * NS_PER_MINUTE, 10 * NS_PER_MINUTE, 15 * NS_PER_MINUTE,
		30 * NS_PER_MINUTE, NS_PER_HOUR,       2 * NS_PER_HOUR,	   3 * NS_PER_HOUR,
		6 * NS_PER_HOUR,    12 * NS_PER_HOUR,
	};
	int64_t least_ns = (length_ns - 1) / STEPS_ON_SCREEN + 1;
	for (size_t i = 0; i < ARRAY_SIZE(steps_ns); i++)
		if (steps_ns[i] >= least_ns)
			return steps_ns[i];
	return ((least_ns - 1) / NS_PER_DAY + 1) * NS_PER_DAY;
}

int64_t round_down_time(int64_t time_ns, int64_t step_ns)
{
	struct tm local = { 0 };
	localtime_r(&(time_t){ time_ns / NS_PER_S }, &local);
	int64_t into_ns = (time_ns + local.tm_gmtoff * NS_PER_S) % MIN(step_ns, NS_PER_DAY);
	return into_ns < 0 || into_ns >= time_ns ? time_ns : time_ns - into_ns;
}

/* The first step starts at or before the profile, which may have been widened past the range. */
struct grid {
	int64_t first_ns;
	int64_t step_ns;
	size_t n;
};

static size_t step_index(const struct grid *grid, int64_t time_ns)
{
	size_t index = MAX(time_ns - grid->first_ns, 0) / grid->step_ns;
	return MIN(index, grid->n - 1);
}

static void add_span(struct timeline *timeline, const struct grid *grid,
		     const struct profile_span *span)
{
	struct time_range whole = span_range(span);
	for (size_t i = step_index(grid, whole.start_ns); i <= step_index(grid, whole.end_ns);
	     i++) {
		struct step *step = &timeline->steps.items[i];
		struct time_range part = range_intersection(
			whole, (struct time_range){ step->start_ns, step->end_ns });
		if (range_is_empty(part))
			continue;
		step->covered_ns += MIN(part.end_ns, span->end_ns) - part.start_ns;
		step->lost += share_within(span->lost, whole, part);
	}
}

static int compare_series(const void *left, const void *right)
{
	const struct series *a = left, *b = right;
	return descending(a->weight, b->weight) ?: descending(b->group, a->group);
}

static int compare_peaks(const void *left, const void *right)
{
	const struct series *a = left, *b = right;
	return descending(a->peak, b->peak) ?: compare_series(a, b);
}

struct cell_key {
	uint32_t step;
	uint32_t group;
};

/* Each group's weight in each step. Most groups are in few steps, so it is sparse. */
struct cells {
	INTERNED(struct cell_key) keys;
	ARRAY(uint64_t) weights; /* by key */
};

static void cells_release_cleanup(struct cells *cells)
{
	INTERNED_RELEASE(&cells->keys);
	ARRAY_RELEASE(&cells->weights);
}

/* Gives every group a series, in the order of the groups. */
static int weigh_groups(struct timeline *timeline, const struct grid *grid,
			const struct profile *profile, const struct sample_groups *groups)
{
	for (uint32_t group = 0; group < groups->values.n; group++)
		if (ARRAY_PUSH(&timeline->series, (struct series){ .group = group }) < 0)
			return -ENOMEM;
	if (timeline->series.n == 0)
		return 0;
	CLEANUP(cells_release) struct cells cells = { 0 };
	for (size_t i = 0; i < profile->samples.n; i++) {
		const struct profile_sample *sample = &profile->samples.items[i];
		struct cell_key key = { step_index(grid, sample->time_ns), groups->of_sample[i] };
		int id = PUSH_IF_NEW(&cells.weights, INTERN(&cells.keys, &key), 0);
		if (id < 0)
			return id;
		cells.weights.items[id] += sample->weight;
	}

	uint64_t busiest = 0;
	ARRAY_FOR_EACH(step, &timeline->steps)
		busiest = MAX(busiest, step->weight);
	for (size_t id = 0; id < cells.weights.n; id++) {
		struct cell_key key = cells.keys.items[id];
		uint64_t weight = cells.weights.items[id];
		struct series *series = &timeline->series.items[key.group];
		series->weight += weight;
		if (share_of(weight, timeline->steps.items[key.step].weight) >= MIN_SHARE_OF_STEP &&
		    share_of(weight, busiest) >= MIN_SHARE_OF_BUSIEST_STEP)
			series->peak = MAX(series->peak, weight);
	}
	return 0;
}

static void choose_series(struct timeline *timeline, struct series_limits limits)
{
	ARRAY_SORT(&timeline->series, compare_series);
	ARRAY_KEEP_IF(series, &timeline->series,
		      (size_t)(series - timeline->series.items) < limits.n_busiest || series->peak);
	size_t most = MIN(limits.most, MAX_SERIES);
	if (timeline->series.n <= most)
		return;
	qsort(timeline->series.items + 1, timeline->series.n - 1, sizeof(struct series),
	      compare_peaks);
	timeline->series.n = most;
	ARRAY_SORT(&timeline->series, compare_series);
}

static int split_steps(struct timeline *timeline, const struct grid *grid,
		       const struct profile *profile, const struct sample_groups *groups)
{
	size_t n_series = timeline->series.n;
	timeline->weights = calloc(grid->n * n_series + 1, sizeof(*timeline->weights));
	if (!timeline->weights)
		return -ENOMEM;
	for (size_t i = 0; i < profile->samples.n; i++) {
		const struct profile_sample *sample = &profile->samples.items[i];
		size_t index = step_index(grid, sample->time_ns);
		for (size_t j = 0; j < n_series; j++)
			if (timeline->series.items[j].group == groups->of_sample[i])
				timeline->weights[index * n_series + j] += sample->weight;
	}
	return 0;
}

int timeline_build(const struct profile *profile, int64_t from_ns, int64_t step_ns,
		   const struct sample_groups *groups, struct series_limits limits,
		   struct timeline *ret)
{
	if (profile->end_ns <= profile->start_ns)
		return 0;
	ret->has_damage = profile->losses & PROFILE_DAMAGED;
	struct grid grid = { .step_ns = MIN(step_ns, MAX_TIME_NS / 2) };
	int64_t into_ns = (profile->start_ns - from_ns) % grid.step_ns;
	grid.first_ns = profile->start_ns - (into_ns < 0 ? into_ns + grid.step_ns : into_ns);
	grid.n = (profile->end_ns - grid.first_ns - 1) / grid.step_ns + 1;
	if (grid.n > MAX_STEPS)
		return -E2BIG;

	for (int64_t start_ns = grid.first_ns; ret->steps.n < grid.n; start_ns += grid.step_ns) {
		struct step step = { .start_ns = MAX(start_ns, profile->start_ns),
				     .end_ns = MIN(start_ns + grid.step_ns, profile->end_ns) };
		if (ARRAY_PUSH(&ret->steps, step) < 0)
			return -ENOMEM;
	}
	ARRAY_FOR_EACH(span, &profile->spans)
		add_span(ret, &grid, span);
	ARRAY_FOR_EACH(sample, &profile->samples) {
		struct step *step = &ret->steps.items[step_index(&grid, sample->time_ns)];
		step->samples += sample->count;
		step->weight += sample->weight;
	}
	int err = weigh_groups(ret, &grid, profile, groups);
	if (err < 0)
		return err;
	choose_series(ret, limits);
	return split_steps(ret, &grid, profile, groups);
}

void timeline_release_cleanup(struct timeline *timeline)
{
	ARRAY_RELEASE(&timeline->steps);
	ARRAY_RELEASE(&timeline->series);
	free(timeline->weights);
}
