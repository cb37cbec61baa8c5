#include "profctl/page/page.h"

#include "profctl/cli/message.h"
#include "profctl/page/incident.h"
#include "profctl/page/survey.h"
#include "profctl/page/views.h"
#include "profctl/print/graph_heading.h"
#include "profctl/print/selectors.h"

/* Each is read anew, and makes the page larger. */
enum {
	MAX_OTHER_EVENTS = 8
};

static int write_gathered(const void *page, FILE *out)
{
	return page_write(page, out);
}

/* A recording's own start takes in no more for being rounded down. */
static int ask_on_grid(const struct page_survey *survey, const struct question *question,
		       struct answer *ret)
{
	int status = ask_or_fail(stderr, question, ret);
	if (!status && survey->has_times && question->backend->path && !survey->has_fixed_start)
		ret->profile->start_ns = survey->question.since_ns;
	return status;
}

/* The cells of a summary would have figures that no question to profctl gives. */
static bool splits_summaries(const struct heat_grid *grid, const struct profile *profile)
{
	uint32_t signs = grid->cell_ns < NS_PER_S ? PROFILE_NO_ADDRESSES | PROFILE_NO_THREADS : 0;
	return profile->losses & (signs | PROFILE_SPREAD_TIMES);
}

static int ask_first(const struct page_survey *survey, struct question *question,
		     struct heat_grid *grid, struct answer *ret)
{
	static const int64_t windows_ns[] = { 0, NS_PER_MINUTE, 10 * NS_PER_MINUTE, NS_PER_HOUR };
	for (size_t i = backend_is_fleet(question->backend); i < ARRAY_SIZE(windows_ns); i++) {
		answer_release_cleanup(ret);
		*ret = (struct answer){ 0 };
		*grid = plan_page_grid(survey, windows_ns[i], question);
		int status = ask_on_grid(survey, question, ret);
		if (status)
			return status;
		if (!survey->has_times || !splits_summaries(grid, ret->profile))
			break;
	}
	/* The range may have been widened. */
	int64_t early_ns = grid->origin_ns - ret->profile->start_ns;
	if (early_ns > 0)
		grid->origin_ns -= roundup(early_ns, heat_column_ns(grid));
	return 0;
}

static bool has_stacks(const char *event)
{
	return !measure_find(event) && strcmp(event, EVENT_STARTS) != 0 &&
	       strcmp(event, EVENT_EXITS) != 0 && strcmp(event, EVENT_RESIDENT) != 0;
}

static int add_other_events(struct page *page, const struct page_survey *survey,
			    struct question question, const struct key_list *keys)
{
	const struct profile *totals = survey->totals;
	const char *first = question.filter.event;
	int status = 0;
	/* An event need not have the labels that the first is grouped by. */
	question.keys = NULL;
	if (keys_need_threads(keys))
		question.filter.detail |= DETAIL_THREADS;
	for (size_t id = 1, n = 0; !status && id < totals->events.n && n < MAX_OTHER_EVENTS; id++) {
		const char *event = profile_string(totals, totals->events.items[id].name);
		if (!is_first_of_its_name(totals, id) || !has_stacks(event) ||
		    strcmp(event, first) == 0)
			continue;
		CLEANUP(answer_release) struct answer answer = { 0 };
		question.filter.event = (char *)event;
		status = ask_on_grid(survey, &question, &answer);
		if (status || !answer.summary.count)
			continue;
		n++;
		status = add_views(page, &answer, NULL, keys);
	}
	return status;
}

static struct page *begin_page(const struct answer *answer, const struct answer *base,
			       struct page_about about)
{
	struct graph_title title = graph_title(answer, base, "Flame graph");
	about.title = title.text;
	about.profile = answer->profile;
	about.sampled = about.sampled ?: answer->profile;
	return about.options ? page_new(&about) : NULL;
}

int make_page(const struct output *output, struct selection *selection, const struct key_list *keys)
{
	CLEANUP(page_survey_release) struct page_survey survey = { 0 };
	int status = output_open_input(output, selection) ?: survey_page(selection, &survey);
	if (status)
		return status;
	struct backend *backend = &selection->backend;
	struct question question = survey.question;
	question.keys = keys;
	question.frames = FRAMES_ALL;
	question.filter.event = question.filter.event ?: (char *)backend_default_event(backend);
	keys = keys ?: &BY_COMM;

	CLEANUP(answer_release) struct answer answer = { 0 };
	struct heat_grid grid;
	status = ask_first(&survey, &question, &grid, &answer);
	if (status)
		return status;
	json_auto_t *options = options_json(&question);
	const struct page_about about = {
		.keys = keys,
		.frames = frames_name(selection->question.frames),
		.sampled = survey.totals,
		.grid = grid,
		.has_times = survey.has_times,
		.has_added_inlines = !backend->input.profile,
		.options = options,
	};
	CLEANUP(page_free) struct page *page = begin_page(&answer, NULL, about);
	if (!page)
		return FAIL_NO_MEMORY();

	/* The heading is of the frames that the page opens with. */
	bool opens_with_all = selection->question.frames == FRAMES_ALL;
	if (opens_with_all)
		write_heading(stderr, &answer, "");
	status = add_views(page, &answer, NULL, keys);
	if (!opens_with_all)
		write_heading(stderr, &answer, "");
	status = status ?: check_drawable(&answer, NULL);
	if (!status && survey.totals)
		status = add_other_events(page, &survey, question, keys);
	if (!status && survey.totals && !backend->input.profile)
		status = add_incident(page, &question, survey.totals, &grid);
	return status ?: output_write_with(output, write_gathered, page);
}

static json_t *change_options_json(const struct question *before, const struct question *after)
{
	json_auto_t *options = options_json(after);
	if (before->backend != after->backend &&
	    json_array_append_new(
		    options, json_pack("[s o]", "--base", text_json(before->backend->path))) < 0)
		return NULL;
	return add_range_options(options, "--", after) < 0 ||
			       add_range_options(options, "--base-", before) < 0
		       ? NULL
		       : TAKE(options);
}

int make_change_page(const struct output *output, const struct answer *before,
		     const struct answer *after, const struct key_list *keys)
{
	struct question questions[] = {
		[SIDE_MAIN] = after->question, [SIDE_BASE] = before->question
	};
	questions[SIDE_MAIN].frames = questions[SIDE_BASE].frames = FRAMES_ALL;
	CLEANUP(answer_release) struct answer later = { 0 };
	CLEANUP(answer_release) struct answer earlier = { 0 };
	int status = check_drawable(after, before) ?:
		     ask_or_fail(stderr, &questions[SIDE_MAIN], &later) ?:
		     ask_or_fail(stderr, &questions[SIDE_BASE], &earlier);
	if (status)
		return status;

	keys = keys ?: &BY_COMM;
	json_auto_t *options = change_options_json(&before->question, &after->question);
	struct page_about about = {
		.keys = keys,
		.frames = frames_name(after->question.frames),
		.grid = heat_grid_for(0, 0),
		.options = options,
	};
	about.grid.origin_ns = later.profile->end_ns;
	CLEANUP(page_free) struct page *page = begin_page(&later, &earlier, about);
	if (!page)
		return FAIL_NO_MEMORY();
	return add_views(page, &later, &earlier, keys)
		       ?: output_write_with(output, write_gathered, page);
}
