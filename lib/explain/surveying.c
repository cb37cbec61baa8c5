#include "explain/surveying.h"

#include "explain/function_survey.h"

/* What summaries span. One that is spread over shorter steps would only make up a course. */
static const int64_t grains_ns[] = { NS_PER_MINUTE, 10 * NS_PER_MINUTE, NS_PER_HOUR };

static struct selector make_selector(const struct survey_plan *plan, int64_t step_ns)
{
	/* The last step ends with the range, unless summaries are to answer. */
	int64_t end_ns = plan->range.end_ns;
	if (step_ns >= NS_PER_MINUTE)
		end_ns = roundup(end_ns, MIN(step_ns, NS_PER_HOUR));
	int64_t start_ns =
		plan->range.start_ns - MAX(plan->baseline_ns, plan->n_baseline_steps * step_ns);
	int64_t n_steps = (end_ns - MAX(start_ns, 0)) / step_ns;
	return (struct selector){ .since_ns = end_ns - n_steps * step_ns,
				  .until_ns = end_ns,
				  .step_ns = step_ns,
				  .event = plan->is_of_functions ? EVENT_CPU : NULL,
				  .no_stacks = !plan->is_of_functions };
}

/* @step_ns itself if there is none. */
static int64_t next_step(int64_t step_ns)
{
	for (size_t i = 0; i < ARRAY_SIZE(grains_ns); i++)
		if (step_ns % grains_ns[i])
			return roundup(step_ns, grains_ns[i]);
	return step_ns;
}

/* Sets *@ret, unless the oldest step, which has the least detail, is within a longer summary. */
static int try_steps(struct backend *backend, const struct selector *selector, bool is_last,
		     struct profile **ret, struct error *error)
{
	const struct selector oldest = { .since_ns = selector->since_ns,
					 .until_ns = selector->since_ns + selector->step_ns,
					 .event = NO_EVENT,
					 .no_stacks = true };
	CLEANUP(profile_free) struct profile *probe = NULL;
	CLEANUP(profile_free) struct profile *answer = NULL;
	int err = is_last ? 0 : backend_query(backend, &oldest, &probe, error);
	if (err < 0 || (probe && probe->losses & PROFILE_WIDENED))
		return err;
	err = backend_query(backend, selector, &answer, error);
	if (!err && (is_last || !(answer->losses & PROFILE_SPREAD_TIMES)))
		*ret = TAKE(answer);
	return err;
}

int take_survey(struct backend *backend, const struct survey_plan *plan, struct survey *ret,
		struct error *error)
{
	struct selector selector = { 0 };
	for (int64_t step_ns = plan->step_ns; !ret->profile; step_ns = next_step(step_ns)) {
		selector = make_selector(plan, step_ns);
		int err = try_steps(backend, &selector, next_step(step_ns) == step_ns,
				    &ret->profile, error);
		if (err < 0)
			return err;
	}
	ret->is_coarse = selector.step_ns > plan->step_ns;
	ret->step_ns = selector.step_ns;
	int err = plan->is_of_functions ? survey_build_functions(ret, selector.since_ns)
					: survey_build(ret, selector.since_ns);
	return err < 0 ? error_answer_too_large(error) : 0;
}
