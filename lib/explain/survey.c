#include "explain/survey.h"

#include <math.h>

#include "analysis/timeline.h"
#include "profile/fold/labels.h"
#include "profile/levels.h"
#include "profile/spans.h"

const char *subject_name(const struct profile *profile, struct subject subject)
{
	return profile_string(profile, subject.unit ?: subject.cgroup);
}

static const char *event_of(const struct profile *profile, const struct profile_sample *sample)
{
	return profile_string(profile, profile->events.items[sample->event].name);
}

bool sample_is_of(const struct profile *profile, const struct profile_sample *sample,
		  const char *event, struct subject subject)
{
	const struct profile_labels *labels = &profile->labels.items[sample->labels];
	return subjects_equal(subject_of(labels), subject) && !(labels->flags & LABELS_MACHINE) &&
	       strcmp(event_of(profile, sample), event) == 0;
}

int survey_build_axis(struct survey *survey, int64_t from_ns, enum signal_id id)
{
	struct axis *axis = &survey->axes[id];
	/* A rate needs time, but the last kill before the machine went down counts too. */
	int64_t least_ns = id == SIGNAL_OOM_KILLS ? 1 : survey->step_ns / 2;
	struct profile spans = *survey->profile;
	spans.samples.n = 0;
	memset(&spans.spans, 0, sizeof(spans.spans));
	int err = 0;
	ARRAY_FOR_EACH(span, &survey->profile->spans)
		err = err ?: ARRAY_PUSH(&spans.spans, *span);
	profile_keep_spans_of(&spans, signals[id].event);
	CLEANUP(timeline_release) struct timeline timeline = { 0 };
	err = err
		      ?: timeline_build(&spans, from_ns, survey->step_ns,
					&(struct sample_groups){ 0 }, (struct series_limits){ 0 },
					&timeline);
	free(spans.spans.items);

	ARRAY_FOR_EACH(step, &timeline.steps)
		if (!err && step->covered_ns >= least_ns)
			err = ARRAY_PUSH(&axis->steps,
					 (struct time_range){ step->start_ns, step->end_ns })
				      ?: ARRAY_PUSH(&axis->covered_ns, step->covered_ns);
	return err;
}

/* N_SIGNALS if it is of none. */
static enum signal_id signal_of(const struct profile *profile, const struct profile_sample *sample)
{
	const char *event = event_of(profile, sample), *wait = NULL;
	char scratch[LABEL_VALUE_SIZE];
	enum signal_id id = 0;
	for (; id < N_SIGNALS; id++) {
		if (strcmp(signals[id].event, event) != 0)
			continue;
		if (!signals[id].wait)
			break;
		wait = wait ?: profile_label(profile, sample, WAIT_KEY, scratch);
		if (strcmp(signals[id].wait, wait) == 0)
			break;
	}
	return id;
}

int survey_add(struct survey *survey, struct track_key key, const struct profile_sample *sample)
{
	const struct axis *axis = &survey->axes[key.signal];
	size_t step = axis_count_before(axis, sample->time_ns);
	if (step == axis->steps.n ||
	    sample->time_ns < axis->steps.items[step].end_ns - survey->step_ns)
		return 0;

	int track = PUSH_IF_NEW(&survey->values, INTERN(&survey->tracks, &key), NULL);
	track = PUSH_IF_NEW(&survey->cgroups, track,
			    survey->profile->labels.items[sample->labels].cgroup);
	if (track < 0)
		return track;
	double **values = &survey->values.items[track];
	*values = *values ?: calloc(axis->steps.n, sizeof(**values));
	if (!*values)
		return -ENOMEM;
	(*values)[step] +=
		rate_of(sample->weight, axis->covered_ns.items[step], signals[key.signal].unit);
	return 0;
}

static int add_sample(struct survey *survey, const struct profile_sample *sample)
{
	const struct profile_labels *labels = &survey->profile->labels.items[sample->labels];
	struct track_key key = { subject_of(labels), .signal = signal_of(survey->profile, sample) };
	/* The sum of the lighter cgroups is of other ones in each step, and is nobody to blame. */
	if (key.signal == N_SIGNALS || labels->flags & LABELS_MACHINE ||
	    strcmp(subject_name(survey->profile, key.subject), OTHER_NAME) == 0)
		return 0;
	return survey_add(survey, key, sample);
}

/* A step may lack some processes' snapshots, so it has the most of those that are still good. */
static void fill_in_level(double *values, size_t n, int64_t step_ns)
{
	size_t reach = MAX(LEVEL_LIFETIME_NS / step_ns, 1) - 1;
	for (size_t i = n; i-- > 0;)
		for (size_t j = i - MIN(i, reach); j < i; j++)
			values[i] = fmax(values[i], values[j]);
}

int survey_build(struct survey *survey, int64_t from_ns)
{
	int err = 0;
	for (enum signal_id id = 0; !err && id < N_SIGNALS; id++)
		err = survey_build_axis(survey, from_ns, id);
	ARRAY_FOR_EACH(sample, &survey->profile->samples)
		err = err ?: add_sample(survey, sample);
	for (size_t i = 0; !err && i < survey->values.n; i++) {
		enum signal_id id = survey->tracks.items[i].signal;
		if (signals[id].unit == UNIT_HELD_BYTES)
			fill_in_level(survey->values.items[i], survey->axes[id].steps.n,
				      survey->step_ns);
	}
	return err;
}

const double *survey_find(const struct survey *survey, struct track_key key)
{
	for (size_t i = 0; i < survey->values.n; i++)
		if (memcmp(&survey->tracks.items[i], &key, sizeof(key)) == 0)
			return survey->values.items[i];
	return NULL;
}

void survey_release_cleanup(struct survey *survey)
{
	for (enum signal_id id = 0; id < N_SIGNALS; id++) {
		free(survey->axes[id].steps.items);
		free(survey->axes[id].covered_ns.items);
	}
	ARRAY_FOR_EACH(values, &survey->values)
		free(*values);
	free(survey->values.items);
	free(survey->cgroups.items);
	profile_free(survey->profile);
	INTERNED_RELEASE(&survey->tracks);
}
