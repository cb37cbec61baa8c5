#include "profctl/page/incident.h"

#include "explain/explain.h"
#include "profctl/cli/message.h"
#include "profctl/cli/progress.h"

static bool has_event(const struct profile *totals, const char *name)
{
	ARRAY_FOR_EACH(event, &totals->events)
		if (strcmp(profile_string(totals, event->name), name) == 0)
			return true;
	return false;
}

/* Measures are of cgroups, so the selectors of processes and stacks do not apply. */
static int add_chart(struct page *page, const struct question *selected, const char *measure,
		     int64_t step_ns, struct error *error)
{
	const struct question question = {
		.backend = selected->backend,
		.since_ns = selected->since_ns,
		.until_ns = selected->until_ns,
		.step_ns = step_ns,
		.filter = { .units = selected->filter.units,
			    .cgroups = selected->filter.cgroups,
			    .containers = selected->filter.containers,
			    .event = (char *)measure },
		.stacks = STACKS_UNUSED,
	};
	CLEANUP(answer_release) struct answer answer = { 0 };
	int err = ask(&question, &answer, error);
	if (err < 0 || !answer.profile->samples.n)
		return err;
	err = page_add_chart(page, answer.profile, question.since_ns, step_ns,
			     answer.is_of_machine);
	return err < 0 ? error_no_memory(error) : 0;
}

static int add_findings(struct page *page, struct question question, struct error *error)
{
	question.filter.event = NULL;
	question.filter.cpus = (selector_numbers){ 0 };
	question.filter.detail = 0;
	question.keys = NULL;
	question.step_ns = 0;
	question.frames = FRAMES_PROGRAM;
	question.hides_idle = true;
	CLEANUP(explanation_release) struct explanation explanation = { 0 };
	int err = explain(&question, &explanation, error);
	for (size_t i = 0; !err && i < explanation.n_findings; i++) {
		const struct finding *finding = &explanation.findings[i];
		const struct symptom *symptom = finding->symptom;
		const struct page_finding entry = {
			.text = finding->text,
			.command = finding->command,
			.onset_ns = symptom->onset_ns,
			.range = finding->ranges[SIDE_MAIN],
			.base_range =
				finding->is_compared ? finding->ranges[SIDE_BASE] : RANGE_NONE,
			.event = signals[symptom->signal].stacks,
			.unit = profile_string(explanation.totals, symptom->subject.unit),
		};
		if (page_add_finding(page, &entry) < 0)
			err = error_no_memory(error);
	}
	return err;
}

int add_incident(struct page *page, const struct question *question, const struct profile *totals,
		 const struct heat_grid *grid)
{
	int64_t step_ns = MAX(heat_column_ns(grid), MEASURE_INTERVAL_NS);
	struct error error;
	int err = 0;
	for (size_t i = 0; !err && i < N_MEASURES; i++)
		if (has_event(totals, measures[i].name))
			err = add_chart(page, question, measures[i].name, step_ns, &error);
	/* A finding would name the very functions that these have left out. */
	if (has_patterns(&question->patterns) || question->filter.labels.n)
		return write_failure(stderr, err, &error);
	progress_show("Looking for what was unusual");
	err = err ?: add_findings(page, *question, &error);
	progress_end();
	return write_failure(stderr, err, &error);
}
