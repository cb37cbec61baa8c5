/* Every signal of every unit over time, from one answer that has all events and no stacks. */
#pragma once

#include "explain/signals.h"
#include "profile/range.h"
#include "profile/selector.h"

/* A unit, or else a cgroup that is in none. Both are strings of the profile, and one is 0. */
struct subject {
	uint32_t unit, cgroup;
};

static inline struct subject subject_of(const struct profile_labels *labels)
{
	return (struct subject){ labels->unit, labels->unit ? 0 : labels->cgroup };
}

static inline bool subjects_equal(struct subject a, struct subject b)
{
	return a.unit == b.unit && a.cgroup == b.cgroup;
}

/* The steps in which an event was on. The others are left out, so a gap is no lull. */
struct axis {
	ARRAY(struct time_range) steps;
	ARRAY(int64_t) covered_ns;
};

/* How many of its steps end at or before @time_ns. */
static inline size_t axis_count_before(const struct axis *axis, int64_t time_ns)
{
	return COUNT_UP_TO(&axis->steps, end_ns, time_ns);
}

struct track_key {
	struct subject subject;
	uint32_t signal;
	uint32_t comm,
		function; /* of SIGNAL_FUNCTION: strings. Function 0 is all of its own together. */
};

/* Zeroed but for the first two, it is ready for survey_build(). */
struct survey {
	struct profile *profile;
	int64_t step_ns;
	bool is_coarse; /* only summaries remain, so the steps are longer than was asked */
	struct axis axes[N_SIGNALS];
	INTERNED(struct track_key) tracks;
	ARRAY(double *) values;	 /* by track and then by step: a rate_of() */
	ARRAY(uint32_t) cgroups; /* by track: the path that one of its samples had */
};

/* The samples were summed in steps counted from @from_ns. Returns 0 or a negative errno. */
int survey_build(struct survey *survey, int64_t from_ns);

/* The parts of that. A sample in no step of its axis is left out. */
int survey_build_axis(struct survey *survey, int64_t from_ns, enum signal_id id);
int survey_add(struct survey *survey, struct track_key key, const struct profile_sample *sample);

/* For CLEANUP(survey_release). */
void survey_release_cleanup(struct survey *survey);

/* NULL if it was always zero. */
const double *survey_find(const struct survey *survey, struct track_key key);

/* "api.service", or a cgroup's path. */
const char *subject_name(const struct profile *profile, struct subject subject);

/* Whether @sample is of @event, and is @subject's. */
bool sample_is_of(const struct profile *profile, const struct profile_sample *sample,
		  const char *event, struct subject subject);
