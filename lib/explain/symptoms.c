#include "explain/symptoms.h"

#include <math.h>

#include "base/clock.h"
#include "explain/shift.h"

#define MAX_PERIOD_NS (10 * NS_PER_MINUTE) /* longer ones are sought an hour and a day before */
#define CHRONIC_SHARE 0.7		   /* of the steps */
#define MIN_GROWTH 0.2			   /* of what was held before */
#define MIN_FAULTED 0.25		   /* of a growth; less means that it is the page cache */
#define LIKE_STAIR 0.25			   /* of a gain */
#define MAX_STAIR_NS (2 * NS_PER_MINUTE)
#define PRECEDENT_SHARE 0.6
#define MIN_TAKEOVER (1.0 / 3) /* of its program's CPU time */
#define MIN_TAKEOVER_NS (15 * NS_PER_S)
#define MIN_SURPRISE 4 /* in nats, beyond what so many steps of so many tracks give by chance */

static double seconds(int64_t ns)
{
	return (double)ns / NS_PER_S;
}

static void place(struct symptom *symptom, const struct axis *axis, size_t start, size_t end)
{
	symptom->range = (struct time_range){ axis->steps.items[start].start_ns,
					      axis->steps.items[end - 1].end_ns };
	symptom->onset_ns = symptom->range.start_ns;
	symptom->is_ongoing = end + 1 >= axis->steps.n;
}

/* The steps on either side of the edge are partly raised, which tells how far in it lies. */
static int64_t estimate_onset(const struct axis *axis, const double *rates,
			      const struct shift *shift)
{
	double n_raised = 0;
	for (size_t i = shift->start - 1; i <= shift->start; i++)
		n_raised += fmin(fmax((rates[i] - shift->before) / shift_rise(shift), 0), 1);
	struct time_range step = axis->steps.items[shift->start];
	return step.end_ns - (int64_t)(n_raised * (double)(step.end_ns - step.start_ns));
}

static bool find_chronic(const struct signal *signal, const double *rates, size_t first, size_t n,
			 int64_t step_ns, struct shift *ret)
{
	size_t n_raised = 0;
	double sum = 0;
	while (first < n && rates[first] < signal->chronic_rate)
		first++;
	for (size_t i = first; i < n; i++) {
		n_raised += rates[i] >= signal->chronic_rate;
		sum += rates[i];
	}
	if (!signal->chronic_rate || (int64_t)(n - first) * step_ns < signal->chronic_ns ||
	    (double)n_raised < CHRONIC_SHARE * (double)(n - first))
		return false;
	*ret = (struct shift){ first, n, 0, sum / (double)(n - first) };
	return true;
}

/*
 * Looks are a count of chance events, and among hundreds of kinds and units some always bunch up.
 * This is the log-likelihood ratio of a Poisson count, scaled by the scatter that the baseline had.
 */
static bool is_beyond_chance(const struct survey *survey, const double *rates,
			     const struct shift *shift)
{
	double variance = 0;
	for (size_t i = 0; i < shift->start; i++)
		variance += pow(rates[i] - shift->before, 2) / (double)shift->start;
	if (!variance)
		return true;
	double surprise = (shift->during * log(shift->during / shift->before) - shift_rise(shift)) *
			  (double)(shift->end - shift->start) * shift->before / variance;
	return surprise >= MIN_SURPRISE + log((double)(shift->end * survey->values.n));
}

/* Returns a verdict or -ENOMEM, and sets *@ret_shift as find_shift() does. */
static int judge_rates(const struct survey *survey, const double *rates, int64_t since_ns,
		       struct symptom *symptom, struct shift *ret_shift)
{
	const struct signal *signal = &signals[symptom->signal];
	const struct axis *axis = &survey->axes[symptom->signal];
	const struct shift_rules rules = {
		.first_step = axis_count_before(axis, since_ns),
		.min_baseline = MAX(MIN_BASELINE_NS / survey->step_ns, 2),
		.max_period = MAX_PERIOD_NS / survey->step_ns,
		.min_rise = signal->min_rise,
		.min_ratio = signal->min_ratio,
		.min_amount = signal->min_amount / seconds(survey->step_ns),
	};
	int verdict = find_shift(rates, axis->steps.n, &rules, ret_shift);
	if (verdict == SHIFT_UNUSUAL && signal->wait && !is_beyond_chance(survey, rates, ret_shift))
		return SHIFT_NONE;
	if (verdict >= 0 && verdict != SHIFT_UNUSUAL &&
	    find_chronic(signal, rates, rules.first_step, axis->steps.n, survey->step_ns,
			 ret_shift)) {
		symptom->is_chronic = true;
		verdict = SHIFT_UNUSUAL;
	}
	if (verdict <= SHIFT_NONE)
		return verdict;
	place(symptom, axis, ret_shift->start, ret_shift->end);
	if (!symptom->is_chronic)
		symptom->onset_ns = estimate_onset(axis, rates, ret_shift);
	symptom->before = ret_shift->before;
	symptom->during = ret_shift->during;
	symptom->severity = shift_rise(ret_shift) / signal->min_rise;
	symptom->is_recurring = verdict == SHIFT_RECURRING;
	return verdict;
}

/* A level also counts the page cache, and a process that was merely not seen before. */
static bool is_borne_out_by_faults(const struct survey *survey, const struct symptom *symptom)
{
	const struct profile *profile = survey->profile;
	struct time_range range = { symptom->range.start_ns - 2 * survey->step_ns,
				    symptom->range.end_ns };
	/* The two events are on together. */
	bool was_on = survey->axes[SIGNAL_RESIDENT].steps.n;
	double bytes = 0;
	ARRAY_FOR_EACH(sample, &profile->samples)
		if (sample->time_ns >= range.start_ns && sample->time_ns < range.end_ns &&
		    sample_is_of(profile, sample, EVENT_MEMORY_GROWTH, symptom->subject))
			bytes += (double)sample->weight;
	return !was_on || bytes >= MIN_FAULTED * (symptom->during - symptom->before);
}

/* How many steps away the nearest like gain is, in @direction; or 0. */
static size_t find_stair(const double *gains, size_t n, size_t from, ptrdiff_t direction,
			 size_t farthest)
{
	for (size_t gap = 1, i = from + direction; gap <= farthest && i < n; gap++, i += direction)
		if (gains[i] >= LIKE_STAIR * gains[from])
			return gap;
	return 0;
}

/* A collected heap takes new pages at each collection. Each such gain lasts until the next. */
static void smooth_stairs(const double *gains, size_t n, size_t farthest, double *ret)
{
	for (size_t i = 0; i < n; i++) {
		size_t width = find_stair(gains, n, i, 1, farthest)
				       ?: find_stair(gains, n, i, -1, farthest) ?: 1;
		for (size_t j = i; j < MIN(i + width, n); j++)
			ret[j] += gains[i] / (double)width;
	}
}

static int judge_gains(const struct survey *survey, const double *gains, int64_t since_ns,
		       struct symptom *ret)
{
	struct symptom symptom = *ret;
	const double *levels = symptom.values;
	struct shift shift;
	int verdict = judge_rates(survey, gains, since_ns, &symptom, &shift);
	if (verdict != SHIFT_UNUSUAL)
		return MIN(verdict, SHIFT_NONE);

	symptom.before = levels[shift.start - 1];
	symptom.during = levels[shift.end - 1];
	double least = fmax(signals[symptom.signal].min_amount, MIN_GROWTH * symptom.before);
	double kept = symptom.during;
	for (size_t i = shift.end; i < survey->axes[symptom.signal].steps.n; i++)
		kept = fmin(kept, levels[i]);
	symptom.severity = (kept - symptom.before) / least;
	if (symptom.severity < 1 || !is_borne_out_by_faults(survey, &symptom))
		return SHIFT_NONE;
	*ret = symptom;
	return SHIFT_UNUSUAL;
}

/* What counts is new ground, so a heap that fills and empties is growing only the first time. */
static int judge_level(const struct survey *survey, int64_t since_ns, struct symptom *symptom)
{
	const double *levels = symptom->values;
	size_t n = survey->axes[symptom->signal].steps.n;
	CLEANUP(free) double *gains = calloc(2 * n, sizeof(*gains));
	if (!gains)
		return -ENOMEM;
	/* What programs take as they start is no growth, and no baseline either. */
	size_t n_settling = MIN(2, n);
	double highest = 0, *smoothed = gains + n;
	for (size_t i = 0; i < n; i++) {
		gains[i] = i < n_settling ? 0
					  : fmax(levels[i] - highest, 0) / seconds(survey->step_ns);
		highest = fmax(highest, levels[i]);
	}
	smooth_stairs(gains, n, MAX_STAIR_NS / survey->step_ns, smoothed);
	int verdict = judge_gains(survey, smoothed, since_ns, symptom);
	return verdict == SHIFT_NONE ? judge_gains(survey, gains, since_ns, symptom) : verdict;
}

/* A unit's cgroup may be gone before its kill is read, which then counts in the slice above. */
static void find_killed_unit(const struct survey *survey, struct symptom *symptom)
{
	const struct profile *profile = survey->profile;
	const char *slice = profile_string(profile, symptom->subject.cgroup);
	struct subject killed = { 0 };
	char scratch[LABEL_VALUE_SIZE];
	ARRAY_FOR_EACH(sample, &profile->samples) {
		const struct profile_labels *labels = &profile->labels.items[sample->labels];
		if (llabs(sample->time_ns - symptom->onset_ns) > survey->step_ns ||
		    !sample_is_of(profile, sample, EVENT_EXITS, subject_of(labels)) ||
		    strcmp(profile_label(profile, sample, "signal", scratch), "KILL") != 0 ||
		    !cgroup_matches(slice, profile_string(profile, labels->cgroup)))
			continue;
		if ((killed.unit || killed.cgroup) && !subjects_equal(killed, subject_of(labels)))
			return;
		killed = subject_of(labels);
	}
	if (killed.unit || killed.cgroup)
		symptom->subject = killed;
}

static int judge_kills(const struct survey *survey, int64_t since_ns, struct symptom *symptom)
{
	const struct axis *axis = &survey->axes[symptom->signal];
	size_t first = SIZE_MAX, last = 0;
	for (size_t i = axis_count_before(axis, since_ns); i < axis->steps.n; i++) {
		if (!symptom->values[i])
			continue;
		symptom->during += symptom->values[i] * seconds(axis->covered_ns.items[i]);
		first = MIN(first, i);
		last = i;
	}
	if (first == SIZE_MAX)
		return SHIFT_NONE;
	place(symptom, axis, first, last + 1);
	if (!symptom->subject.unit)
		find_killed_unit(survey, symptom);
	symptom->severity = INFINITY;
	return SHIFT_UNUSUAL;
}

static double mean_of(const double *rates, size_t start, size_t end)
{
	double sum = 0;
	for (size_t i = start; i < end; i++)
		sum += rates[i];
	return sum / (double)(end - start);
}

/* Where the whole program changed, SIGNAL_CPU tells of it. */
static int judge_function(const struct survey *survey, int64_t since_ns, struct symptom *symptom)
{
	struct track_key all = symptom->key;
	all.function = 0;
	struct shift shift;
	int verdict = symptom->key.function
			      ? judge_rates(survey, symptom->values, since_ns, symptom, &shift)
			      : SHIFT_NONE;
	if (verdict != SHIFT_UNUSUAL)
		return MIN(verdict, SHIFT_NONE);
	const double *wholes = survey_find(survey, all);
	double before = mean_of(wholes, 0, shift.start);
	double during = symptom->whole = mean_of(wholes, shift.start, shift.end);
	return fmax(before, during) < signals[SIGNAL_CPU].min_ratio * fmin(before, during) &&
			       shift_rise(&shift) >= MIN_TAKEOVER * during &&
			       symptom->range.end_ns - symptom->range.start_ns >= MIN_TAKEOVER_NS
		       ? SHIFT_UNUSUAL
		       : SHIFT_NONE;
}

static int judge(const struct survey *survey, int64_t since_ns, struct symptom *symptom)
{
	if (symptom->signal == SIGNAL_OOM_KILLS)
		return judge_kills(survey, since_ns, symptom);
	if (symptom->signal == SIGNAL_FUNCTION)
		return judge_function(survey, since_ns, symptom);
	if (signals[symptom->signal].unit == UNIT_HELD_BYTES)
		return judge_level(survey, since_ns, symptom);
	return judge_rates(survey, symptom->values, since_ns, symptom, &(struct shift){ 0 });
}

int find_symptoms(const struct survey *survey, int64_t since_ns, symptom_list *ret)
{
	for (size_t i = 0; i < survey->values.n; i++) {
		const struct track_key *key = &survey->tracks.items[i];
		struct symptom symptom = { .subject = key->subject,
					   .signal = key->signal,
					   .cgroup = survey->cgroups.items[i],
					   .survey = survey,
					   .key = *key,
					   .values = survey->values.items[i] };
		int verdict = judge(survey, since_ns, &symptom);
		symptom.is_server =
			verdict > SHIFT_NONE &&
			survey_find(survey,
				    (struct track_key){ key->subject, .signal = SIGNAL_IDLE });
		if (verdict < 0 || (verdict != SHIFT_NONE && ARRAY_PUSH(ret, symptom) < 0))
			return -ENOMEM;
	}
	return 0;
}

static bool is_same_track(const struct profile *a, struct track_key of_a, const struct profile *b,
			  struct track_key of_b)
{
	return of_a.signal == of_b.signal &&
	       !strcmp(subject_name(a, of_a.subject), subject_name(b, of_b.subject)) &&
	       !strcmp(profile_string(a, of_a.comm), profile_string(b, of_b.comm)) &&
	       !strcmp(profile_string(a, of_a.function), profile_string(b, of_b.function));
}

bool has_precedent(const struct symptom *symptom, const struct survey *earlier, int64_t lag_ns)
{
	const double *rates = NULL;
	for (size_t i = 0; !rates && i < earlier->values.n; i++)
		if (is_same_track(earlier->profile, earlier->tracks.items[i],
				  symptom->survey->profile, symptom->key))
			rates = earlier->values.items[i];
	const struct axis *axis = &earlier->axes[symptom->signal];
	size_t start = axis_count_before(axis, symptom->range.start_ns - lag_ns - earlier->step_ns);
	size_t end =
		MIN(axis_count_before(axis, symptom->range.end_ns - lag_ns) + 2, axis->steps.n);
	if (!rates || !start)
		return false;

	/* If it was as busy all along, that was no run of the same job. */
	double before = mean_of(rates, 0, start), amount = 0;
	for (size_t i = start; i < end; i++)
		amount += (rates[i] - before) * seconds(axis->covered_ns.items[i]);
	return amount >= PRECEDENT_SHARE * (symptom->during - symptom->before) *
				 seconds(symptom->range.end_ns - symptom->range.start_ns);
}
