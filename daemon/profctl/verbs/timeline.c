/* profctl timeline: CPU over time. */
#include "base/time/timespec.h"
#include "format/text/units.h"
#include "profctl/cli/message.h"
#include "profctl/print/chart.h"
#include "profctl/print/rows.h"

enum {
	DEFAULT_BUSIEST = 5
};

struct timeline_options {
	struct row_options rows;
	struct key_list by;
	int64_t step_ns;
};

static const struct flag flags[] = {
	{ 0, "by", "LABELS", "split each bar by these", flag_keys,
	  offsetof(struct timeline_options, by) },
	{ 0, "step", "TIME", "the length of a row (default: to fit a screen)", flag_duration,
	  offsetof(struct timeline_options, step_ns) },
	LIMIT_FLAG(struct timeline_options, "tell N apart (default: the 5 busiest, and any burst)"),
	JSON_FLAG(struct timeline_options),
	{ 0 },
};

static const struct command_help help = {
	"Charts the cores in use over time, and shows when profd was off.\n"
	"Labels: " KEYS_HELP ".",
	"  profctl timeline -S -6h --by unit\n"
	"  profctl timeline -S 03:00 -U 03:30 --step 1m -u nginx\n"
	"  profctl timeline -e throttled --by unit\n",
};

static int fail_too_many_steps(int64_t step_ns)
{
	return FAIL_USAGE("steps of %s make more than %d rows; give a longer --step",
			  duration_text(step_ns).text, MAX_STEPS);
}

static int plan_steps(struct selection *selection, int64_t step_ns, struct question *question)
{
	int status = read_closed_range(selection, question);
	if (status)
		return status;

	int64_t length_ns = question->until_ns - question->since_ns;
	question->step_ns = step_ns ?: choose_step(length_ns);
	/* Shorter steps would fall between the readings. */
	if (!step_ns && measure_find(question->filter.event))
		question->step_ns = MAX(question->step_ns, MEASURE_INTERVAL_NS);
	if ((length_ns - 1) / question->step_ns >= MAX_STEPS)
		return fail_too_many_steps(step_ns);
	if (!question->backend->path && !is_start_fixed(selection) && question->step_ns < length_ns)
		question->since_ns = round_down_time(question->since_ns, question->step_ns);
	return 0;
}

static json_t *step_json(const struct timeline *timeline, const struct step *step,
			 enum event_unit unit)
{
	json_auto_t *weights = json_array();
	for (size_t i = 0; i < timeline->series.n; i++)
		if (json_array_append_new(weights, json_integer(step_weights(timeline, step)[i])) <
		    0)
			return NULL;
	return json_pack("{sI sI sI sI sI sI so? sO}", "start_ns", (json_int_t)step->start_ns,
			 "end_ns", (json_int_t)step->end_ns, "sampled_ns",
			 (json_int_t)step->covered_ns, "samples", (json_int_t)step->samples, "lost",
			 (json_int_t)step->lost, "weight", (json_int_t)step->weight, "cores",
			 cores_json(step->weight, step->covered_ns, unit), "series_weights",
			 weights);
}

static int print_timeline_json(const struct answer *answer, const struct timeline *timeline,
			       const struct sample_groups *groups)
{
	json_auto_t *rows = json_array();
	json_auto_t *all_series = json_array();
	ARRAY_FOR_EACH(step, &timeline->steps)
		if (add_row(rows, step_json(timeline, step, answer->summary.unit)))
			return EXIT_FAILURE;
	ARRAY_FOR_EACH(series, &timeline->series)
		if (add_row(all_series,
			    json_pack("{so sI}", "labels", group_labels_json(groups, series->group),
				      "weight", (json_int_t)series->weight)))
			return EXIT_FAILURE;
	return print_json(json_pack("{so sO sO}", "summary", summary_json(answer), "series",
				    all_series, "rows", rows));
}

static struct series_limits limit_series(const struct row_options *rows)
{
	size_t most = rows->json ? MAX_SERIES : MAX_CHART_SERIES;
	if (!rows->limit)
		return (struct series_limits){ DEFAULT_BUSIEST, MAX_CHART_SERIES };
	return (struct series_limits){ rows->limit, MIN(rows->limit, most) };
}

int verb_timeline(struct selection *selection, int argc, char **argv)
{
	struct timeline_options options = { 0 };
	CLEANUP(answer_release) struct answer answer = { 0 };
	CLEANUP(sample_groups_release) struct sample_groups groups = { .keys = &options.by };
	int status = parse_selection(argc, argv, &help, flags, &options, selection);
	struct question question = selection->question;
	question.keys = &options.by;
	question.stacks = STACKS_UNUSED;
	status = status ?: plan_steps(selection, options.step_ns, &question);
	status = status ?: ask_or_fail(stderr, &question, &answer);
	if (status)
		return status;
	if (options.by.n && group_samples(&groups, answer.profile) < 0)
		return FAIL_NO_MEMORY();

	CLEANUP(timeline_release) struct timeline timeline = { 0 };
	int err = timeline_build(answer.profile, question.since_ns, question.step_ns, &groups,
				 limit_series(&options.rows), &timeline);
	if (err < 0)
		return err == -E2BIG ? fail_too_many_steps(question.step_ns) : FAIL_NO_MEMORY();
	write_heading(stderr, &answer, "");
	if (options.rows.json)
		return print_timeline_json(&answer, &timeline, &groups);
	if (timeline.steps.n)
		print_chart(&timeline, question.step_ns, &groups, &answer);
	return 0;
}
