#include "explain/explain.h"

#include "analysis/timeline.h"
#include "explain/evidence.h"
#include "explain/surveying.h"
#include "explain/words/sentences.h"
#include "explain/words/subject_title.h"
#include "format/text/units.h"

#define LOOK_BACK_NS (15 * NS_PER_MINUTE)

enum {
	MAX_RANGE_STEPS = 360,
	MAX_USUAL_NOTES = 3,
	/* Where steps are long. The second must not reach an hourly job's run before. */
	N_BASELINE_STEPS = 5,
	N_PAST_BASELINE_STEPS = 3,
	/* Beyond so many, stacks are read in few steps, and from summaries. */
	MAX_EXACT_SAMPLES = 200000,
	MAX_FUNCTION_STEPS = 32,
};

/* Work that also ran this long before, and twice as long if there is history, is on a schedule. */
static const int64_t schedules_ns[] = { NS_PER_HOUR, NS_PER_DAY };

static bool may_be_scheduled(const struct symptom *symptom)
{
	return !symptom->is_recurring && !symptom->is_chronic &&
	       symptom->signal != SIGNAL_OOM_KILLS &&
	       signals[symptom->signal].unit != UNIT_HELD_BYTES;
}

/* Clears @is_scheduled for the symptoms that had no like @lag_ns before. Returns how many are left.
 */
static int compare_with_past(const struct explanation *explanation, const struct survey *survey,
			     int64_t lag_ns, bool is_needed, bool *is_scheduled,
			     struct error *error)
{
	struct time_range range = { INT64_MAX, 0 };
	const symptom_list *symptoms = &explanation->symptoms;
	for (size_t i = 0; i < symptoms->n; i++)
		if (is_scheduled[i])
			range = (struct time_range){
				MIN(range.start_ns, symptoms->items[i].range.start_ns - lag_ns),
				MAX(range.end_ns, symptoms->items[i].range.end_ns - lag_ns)
			};
	if (range.end_ns <= LOOK_BACK_NS)
		return 0;
	/* In whole minutes, which the summaries answer. */
	const struct survey_plan plan = {
		.range = { range.start_ns, range.end_ns + NS_PER_MINUTE },
		.baseline_ns = LOOK_BACK_NS / 2,
		.n_baseline_steps = N_PAST_BASELINE_STEPS,
		.step_ns = roundup(survey->step_ns, NS_PER_MINUTE),
		.is_of_functions = survey == &explanation->functions,
	};
	CLEANUP(survey_release) struct survey earlier = { 0 };
	int err = take_survey(explanation->backend, &plan, &earlier, error);
	int n_left = 0;
	for (size_t i = 0; !err && i < symptoms->n; i++) {
		if (is_scheduled[i] && (is_needed || earlier.profile->spans.n))
			is_scheduled[i] = has_precedent(&symptoms->items[i], &earlier, lag_ns);
		n_left += is_scheduled[i];
	}
	return err ?: n_left;
}

static int mark_scheduled(struct explanation *explanation, const struct survey *survey,
			  int64_t period_ns, struct error *error)
{
	symptom_list *symptoms = &explanation->symptoms;
	CLEANUP(free) bool *is_scheduled = calloc(symptoms->n + 1, sizeof(*is_scheduled));
	if (!is_scheduled)
		return error_no_memory(error);
	for (size_t i = 0; i < symptoms->n; i++) {
		struct symptom *symptom = &symptoms->items[i];
		is_scheduled[i] = symptom->survey == survey && may_be_scheduled(symptom) &&
				  symptom->range.end_ns - symptom->range.start_ns < period_ns / 2;
	}
	int n_left = compare_with_past(explanation, survey, period_ns, true, is_scheduled, error);
	if (n_left > 0)
		n_left = compare_with_past(explanation, survey, 2 * period_ns, false, is_scheduled,
					   error);
	for (size_t i = 0; n_left > 0 && i < symptoms->n; i++)
		symptoms->items[i].is_recurring |= is_scheduled[i];
	return MIN(n_left, 0);
}

/* A pod's own cgroup has none of its containers' names, but its limits are theirs. */
static bool is_part_of(const struct profile *totals, const struct profile_labels *labels,
		       struct subject subject)
{
	return subjects_equal(subject_of(labels), subject) || is_in_pod(totals, labels, subject);
}

/* With @subject NULL, whether any is. */
static bool is_selected(const struct profile *totals, const struct selector *filter,
			const struct subject *subject)
{
	for (uint32_t id = 1; id < totals->labels.n; id++)
		if ((!subject || is_part_of(totals, &totals->labels.items[id], *subject)) &&
		    !(totals->labels.items[id].flags & LABELS_MACHINE) &&
		    selector_passes_labels(filter, totals, id))
			return true;
	return false;
}

static bool touches_selection(const struct explanation *explanation, const struct selector *filter,
			      const struct symptom *cause)
{
	ARRAY_FOR_EACH(symptom, &explanation->symptoms)
		if ((symptom == cause || symptom->cause == cause) &&
		    is_selected(explanation->totals, filter, &symptom->subject))
			return true;
	return false;
}

static int make_findings(struct explanation *explanation, const struct question *question,
			 struct error *error)
{
	size_t n_usual = 0;
	ARRAY_FOR_EACH(symptom, &explanation->symptoms) {
		bool is_usual = symptom->is_recurring && symptom->signal == SIGNAL_CPU;
		if (!(is_usual || is_finding(symptom)) ||
		    (question_has_filter(question) &&
		     !touches_selection(explanation, &question->filter, symptom)))
			continue;
		if (is_usual) {
			if (n_usual++ < MAX_USUAL_NOTES)
				note_usual_work(explanation, symptom);
		} else if (explanation->n_findings == MAX_FINDINGS) {
			explanation->n_more++;
		} else {
			struct finding *finding = &explanation->findings[explanation->n_findings++];
			finding->symptom = symptom;
			finding->kind = kind_of_finding(&explanation->symptoms, symptom);
			int err = gather_evidence(explanation, question, finding, error);
			if (err < 0)
				return err;
			if (put_into_words(explanation, finding) < 0)
				return error_no_memory(error);
		}
	}
	return 0;
}

static void count_coverage(struct explanation *explanation)
{
	uint64_t kept = 0, lost = 0;
	ARRAY_FOR_EACH(span, &explanation->totals->spans) {
		struct time_range part = range_intersection(span_range(span), explanation->range);
		if (range_is_empty(part))
			continue;
		explanation->sampled_ns += part.end_ns - part.start_ns;
		kept += span->kept;
		lost += span->lost;
	}
	explanation->lost_share = share_of(lost, kept + lost);
	const struct survey *survey = &explanation->survey;
	explanation->has_baseline = (int64_t)survey->axes[SIGNAL_CPU].steps.n >
				    MAX(MIN_BASELINE_NS / survey->step_ns, 2);
}

/* Adds the symptoms that @survey has, and marks those that are on a schedule. */
static int examine(struct explanation *explanation, const struct survey *survey,
		   struct error *error)
{
	if (find_symptoms(survey, explanation->range.start_ns, &explanation->symptoms) < 0)
		return error_no_memory(error);
	int err = 0;
	for (size_t i = 0; !err && i < ARRAY_SIZE(schedules_ns); i++)
		err = mark_scheduled(explanation, survey, schedules_ns[i], error);
	return err;
}

static bool has_busy_unit(const struct survey *survey)
{
	for (size_t i = 0; i < survey->values.n; i++)
		for (size_t step = 0; survey->tracks.items[i].signal == SIGNAL_CPU &&
				      step < survey->axes[SIGNAL_CPU].steps.n;
		     step++)
			if (survey->values.items[i][step] >= signals[SIGNAL_FUNCTION].min_rise)
				return true;
	return false;
}

static int64_t choose_function_step(const struct survey *survey, const struct survey_plan *plan)
{
	uint64_t n_samples = 0;
	ARRAY_FOR_EACH(span, &survey->profile->spans)
		n_samples += span->kept;
	if (n_samples <= MAX_EXACT_SAMPLES)
		return survey->step_ns;
	int64_t length_ns = plan->range.end_ns - plan->range.start_ns + plan->baseline_ns;
	int64_t step_ns = MAX(length_ns / MAX_FUNCTION_STEPS, survey->step_ns);
	return roundup(step_ns, step_ns > 30 * NS_PER_MINUTE  ? NS_PER_HOUR
				: step_ns > 2 * NS_PER_MINUTE ? 10 * NS_PER_MINUTE
							      : NS_PER_MINUTE);
}

static int examine_functions(struct explanation *explanation, struct survey_plan plan,
			     struct error *error)
{
	if (!explanation->has_baseline || !has_busy_unit(&explanation->survey))
		return 0;
	plan.is_of_functions = true;
	plan.step_ns = choose_function_step(&explanation->survey, &plan);
	const struct survey *functions = &explanation->functions;
	int err = take_survey(explanation->backend, &plan, &explanation->functions, error)
			  ?: examine(explanation, functions, error);
	ARRAY_FOR_EACH(symptom, &explanation->symptoms) {
		if (err || symptom->survey != functions)
			continue;
		int name = profile_add_string(explanation->totals,
					      subject_name(functions->profile, symptom->subject));
		if (name < 0)
			return error_no_memory(error);
		*(symptom->subject.unit ? &symptom->subject.unit : &symptom->subject.cgroup) = name;
		symptom->cgroup = 0;
	}
	return err;
}

int explain(const struct question *question, struct explanation *ret, struct error *error)
{
	struct time_range range = ret->range =
		(struct time_range){ question->since_ns, question->until_ns };
	ret->backend = question->backend;
	int64_t length_ns = range.end_ns - range.start_ns;
	int64_t step_ns = length_ns <= MAX_RANGE_STEPS * MEASURE_INTERVAL_NS
				  ? MEASURE_INTERVAL_NS
				  : choose_step(length_ns / 10);
	const struct survey_plan plan = { .range = range,
					  .baseline_ns = MAX(LOOK_BACK_NS, length_ns / 2),
					  .n_baseline_steps = N_BASELINE_STEPS,
					  .step_ns = step_ns };
	int err = take_survey(ret->backend, &plan, &ret->survey, error);
	if (err < 0)
		return err;
	ret->totals = ret->survey.profile;
	count_coverage(ret);
	ret->has_selected =
		!question_has_filter(question) || is_selected(ret->totals, &question->filter, NULL);
	err = examine(ret, &ret->survey, error) ?: examine_functions(ret, plan, error);
	link_causes(ret->totals, &ret->symptoms);
	err = err ?: make_findings(ret, question, error);
	note_blind_spots(ret);
	return err;
}

void explanation_release_cleanup(struct explanation *explanation)
{
	for (size_t i = 0; i < explanation->n_findings; i++) {
		struct finding *finding = &explanation->findings[i];
		free(finding->program);
		free(finding->child);
		free(finding->text);
		free(finding->command);
		culprit_release(&finding->culprit);
		for (enum call_side side = 0; side < N_SIDES; side++)
			answer_release_cleanup(&finding->stacks[side]);
	}
	free(explanation->symptoms.items);
	survey_release_cleanup(&explanation->survey);
	survey_release_cleanup(&explanation->functions);
	notes_release_cleanup(&explanation->notes);
}
