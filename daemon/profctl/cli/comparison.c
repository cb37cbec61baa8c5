#include "profctl/cli/comparison.h"

#include "base/time/timespec.h"
#include "profctl/cli/message.h"

#define DEFAULT_WINDOW_NS (30 * NS_PER_MINUTE)

static int plan_around_moment(const struct comparison *comparison, struct selection *selection,
			      struct question *before, struct question *after)
{
	if (selection->since || selection->until || comparison->base.path ||
	    comparison->base_since || comparison->base_until)
		return FAIL_USAGE(
			"--at and --window give both ranges; leave out --since, --until and the --base options");
	int64_t at_ns, window_ns = MIN(comparison->window_ns ?: DEFAULT_WINDOW_NS, MAX_TIME_NS);
	int status = read_time(selection, "--at", comparison->at, &at_ns);
	status = status ?: refuse_future(selection, &selection->backend, "--at", at_ns);
	if (status)
		return status;

	before->since_ns = MAX(at_ns - window_ns, 0);
	before->until_ns = after->since_ns = at_ns;
	after->until_ns = MIN(at_ns, MAX_TIME_NS) + window_ns;
	if (!selection->backend.path)
		after->until_ns = MIN(after->until_ns, selection->now_ns);
	return 0;
}

/* An end that is not given makes the range as long as @after; with neither, it ends at @after. */
static int plan_base_range(const struct comparison *comparison, const struct selection *selection,
			   const struct question *after, struct question *before)
{
	const char *since = comparison->base_since, *until = comparison->base_until;
	before->since_ns = 0;
	before->until_ns = comparison->base.path ? INT64_MAX : after->since_ns;
	if ((since && read_time(selection, "--base-since", since, &before->since_ns)) ||
	    (until && read_time(selection, "--base-until", until, &before->until_ns)) ||
	    refuse_future(selection, before->backend, "--base-since", before->since_ns))
		return EXIT_USAGE;
	if (since && until && before->since_ns >= before->until_ns)
		return FAIL_USAGE("--base-since must come before --base-until");
	if (comparison->base.path)
		return 0;

	int64_t length_ns = MIN(after->until_ns - after->since_ns, MAX_TIME_NS);
	if (!since)
		before->since_ns = MAX(before->until_ns - length_ns, 0);
	else if (!until)
		before->until_ns = MIN(before->since_ns, MAX_TIME_NS) + length_ns;
	if (!before->backend->path)
		before->until_ns = MIN(before->until_ns, selection->now_ns);
	return 0;
}

int plan_comparison(struct comparison *comparison, struct selection *selection,
		    struct question *before, struct question *after)
{
	if (comparison->at)
		return plan_around_moment(comparison, selection, before, after);
	if (comparison->window_ns)
		return FAIL_USAGE("--window goes with --at");
	if (selection->backend.path && !selection->since && !comparison->base.path &&
	    !comparison->base_since && !comparison->base_until)
		return FAIL_USAGE(
			"say what to compare the recording with: --base FILE, or --at TIME to compare its two parts");

	/* Standard input can be read only once. */
	bool is_other_file = comparison->base.path &&
			     strcmp(comparison->base.path, selection->backend.path ?: "") != 0;
	before->backend = is_other_file ? &comparison->base : &selection->backend;
	comparison->base.on_progress = selection->backend.on_progress;
	/* Against another file no length is needed, and folded stacks have none. */
	return (comparison->base.path ? read_range : read_closed_range)(selection, after)
		       ?: plan_base_range(comparison, selection, after, before);
}
