#include "profctl/page/survey.h"

#include "analysis/timeline.h"
#include "profctl/cli/message.h"

/* Threads are in exact history only, which beyond this takes too long to read unasked. */
enum {
	MAX_SAMPLES_WITH_THREADS = 2000000
};

static int read_totals(struct page_survey *survey)
{
	struct question *question = &survey->question;
	struct selector selector = {
		.since_ns = question->since_ns,
		.until_ns = question->until_ns,
		.no_stacks = true,
	};
	struct error error;
	int err = backend_query(question->backend, &selector, &survey->totals, &error);
	if (err < 0)
		return write_failure(stderr, err, &error);

	struct summary summary;
	if (summarize_event(survey->totals, 0, &summary) < 0)
		return FAIL_NO_MEMORY();
	survey->sampled_ns = summary.covered_ns;
	if (summary.kept <= MAX_SAMPLES_WITH_THREADS)
		question->filter.detail |= DETAIL_THREADS;
	return 0;
}

int survey_page(const struct selection *selection, struct page_survey *ret)
{
	struct question *question = &ret->question;
	*question = selection->question;
	struct backend *backend = question->backend;
	ret->has_times = backend_has_times(backend);
	ret->has_fixed_start = backend->path ? !!selection->since : is_start_fixed(selection);
	int status = ret->has_times ? read_closed_range(selection, question)
				    : read_range(selection, question);
	if (status || !backend_is_fleet(backend))
		return status ?: read_totals(ret);
	ret->sampled_ns = question->until_ns - question->since_ns;
	return 0;
}

struct heat_grid plan_page_grid(const struct page_survey *survey, int64_t window_ns,
				struct question *ret)
{
	int64_t reading_ns = measure_find(ret->filter.event) ? MEASURE_INTERVAL_NS : 0;
	struct heat_grid grid = heat_grid_for(survey->sampled_ns, MAX(window_ns, reading_ns));
	if (!survey->has_times)
		return grid;
	ret->step_ns = grid.cell_ns;
	ret->since_ns = survey->question.since_ns;
	if (window_ns && ret->since_ns > grid.cell_ns)
		ret->since_ns -= ret->since_ns % grid.cell_ns;
	else if (!survey->has_fixed_start)
		ret->since_ns = round_down_time(ret->since_ns, grid.cell_ns);
	int64_t into_column_ns =
		ret->since_ns - round_down_time(ret->since_ns, heat_column_ns(&grid));
	grid.origin_ns = ret->since_ns - into_column_ns / grid.cell_ns * grid.cell_ns;
	return grid;
}
