#include "query/question.h"

#include <sys/stat.h>

#include "base/clock.h"
#include "base/time/timespec.h"
#include "profctl/cli/message.h"
#include "profctl/cli/progress.h"
#include "profile/codec.h"
#include "profile/spans.h"

#define DEFAULT_RANGE_NS (5 * NS_PER_MINUTE)
#define LONG_RANGE_NS (6 * NS_PER_HOUR)

int read_time(const struct selection *selection, const char *option, const char *text,
	      int64_t *ret_ns)
{
	int err = parse_time(text, selection->now_ns, ret_ns);
	return err < 0 ? FAIL_USAGE("%s '%.200s': %s", option, text, time_error_text(err)) : 0;
}

int refuse_future(const struct selection *selection, const struct source *source,
		  const char *option, int64_t time_ns)
{
	if (source->path || time_ns < selection->now_ns)
		return 0;
	if (time_ns - selection->now_ns < NS_PER_MINUTE || time_ns - selection->now_ns > NS_PER_DAY)
		return FAIL_USAGE("%s (%s) is not in the past", option,
				  time_text(time_ns, TIME_FULL).text);
	return FAIL_USAGE("%s (%s) is in the future; for last night, say 'yesterday %s'", option,
			  time_text(time_ns, TIME_FULL).text, time_text(time_ns, "%R").text);
}

int question_from_selection(struct selection *selection, struct question *question)
{
	int64_t since_ns = 0, until_ns = INT64_MAX;
	if ((selection->since && read_time(selection, "--since", selection->since, &since_ns)) ||
	    (selection->until && read_time(selection, "--until", selection->until, &until_ns)))
		return EXIT_USAGE;
	if (selection->since && since_ns >= until_ns)
		return FAIL_USAGE("--since (%s) must come before --until (%s)",
				  time_text(since_ns, TIME_FULL).text,
				  time_text(until_ns, TIME_FULL).text);

	if (refuse_future(selection, &selection->source, "--since", since_ns))
		return EXIT_USAGE;
	if (!selection->source.path) {
		until_ns = MIN(until_ns, selection->now_ns);
		if (!selection->since)
			since_ns = MAX(until_ns - DEFAULT_RANGE_NS, 0);
	}
	question->source = &selection->source;
	question->since_ns = since_ns;
	question->until_ns = until_ns;
	return 0;
}

static void announce_reading(const struct source *source)
{
	/* What fills a pipe may be ssh, which asks for a password on the same terminal. */
	struct stat info;
	if (!source->path)
		progress_begin(source_is_fleet(source) ? "Asking the fleet" : "Asking profd");
	else if (source->copy || (stat(source->path, &info) == 0 && S_ISREG(info.st_mode)))
		progress_begin("Reading %s", source_name(source));
}

static int read_samples(struct source *source, const struct selector *selector,
			struct profile **ret)
{
	announce_reading(source);
	int status = source_query(source, selector, ret);
	progress_end();
	return status;
}

/* Sets the range of @profile, where @question left it open, to that of its spans. */
static void draw_in_range(const struct question *question, struct profile *profile)
{
	/* Damage at either end has no spans, and is part of the recording all the same. */
	if (!question->source->path || profile->losses & PROFILE_DAMAGED)
		return;
	int64_t first_ns = INT64_MAX, last_ns = 0;
	ARRAY_FOR_EACH(span, &profile->spans) {
		first_ns = MIN(first_ns, span->start_ns);
		last_ns = MAX(last_ns, span->end_ns);
	}
	if (question->until_ns == INT64_MAX)
		profile->end_ns = MAX(last_ns, question->since_ns);
	if (question->since_ns == 0)
		profile->start_ns = MIN(first_ns, profile->end_ns);
}

int question_close_range(struct question *question)
{
	if (!question->source->path || (question->since_ns != 0 && question->until_ns != INT64_MAX))
		return 0;
	struct selector selector = {
		.since_ns = question->since_ns,
		.until_ns = question->until_ns,
		.no_stacks = true,
	};
	CLEANUP(profile_free) struct profile *profile = NULL;
	int status = read_samples(question->source, &selector, &profile);
	if (status)
		return status;
	draw_in_range(question, profile);
	question->since_ns = profile->start_ns;
	question->until_ns = profile->end_ns;
	return 0;
}

static int copy_profile(const struct profile *profile, struct profile **ret)
{
	CLEANUP(free) void *bytes = NULL;
	size_t size;
	int err = profile_encode(profile, &bytes, &size);
	return err < 0 ? err : profile_decode(bytes, size, ret);
}

static bool needs_debug_files(const struct selection *selection, const struct question *question)
{
	return question->stacks == STACKS_INLINED || has_patterns(&selection->patterns);
}

static bool needs_inlined_frames(const struct selection *selection, const struct question *question)
{
	return !selection->no_inline && needs_debug_files(selection, question);
}

/* Adds inlined frames and applies the patterns, which see them even if the answer must not. */
static int refine(const struct selection *selection, const struct question *question,
		  struct profile **profile)
{
	CLEANUP(profile_free) struct profile *copy = NULL;
	struct profile **witness = profile;
	int err = 0;
	if (needs_debug_files(selection, question)) {
		if (question->stacks == STACKS_AS_TAKEN) {
			err = copy_profile(*profile, &copy);
			witness = &copy;
		}
		struct inline_options options = selection->inline_options;
		options.is_names_only = selection->no_inline;
		if (err >= 0)
			err = add_inlined_frames(witness, &options);
	}
	if (err >= 0 && has_patterns(&selection->patterns))
		err = apply_patterns(&selection->patterns, *witness, *profile);
	return err;
}

/* Any word may be a free-form label, so only the samples can tell a slip of the finger. */
static int check_keys(const struct key_list *keys, const struct profile *profile)
{
	for (size_t i = 0; keys && profile->samples.n && i < keys->n; i++) {
		bool known = is_standard_key(keys->items[i]);
		char scratch[LABEL_VALUE_SIZE];
		for (size_t j = 0; !known && j < profile->samples.n; j++)
			known = *profile_label(profile, &profile->samples.items[j], keys->items[i],
					       scratch);
		if (!known)
			return FAIL_USAGE(
				"--by: no sample has the label '%s'; all have " STANDARD_KEYS,
				keys->items[i]);
	}
	return 0;
}

static struct selector make_selector(const struct selection *selection,
				     const struct question *question)
{
	struct selector selector = selection->filter;
	selector.since_ns = question->since_ns;
	selector.until_ns = question->until_ns;
	selector.step_ns = question->lossless ? STEP_EXACT : question->step_ns;
	if (!selector.event && !question->lossless)
		selector.event = (char *)source_default_event(question->source);

	/* Stacks are added up over the steps, which a level cannot be. */
	if (selector_names_event(&selector, EVENT_HEAP_LIVE) && question->stacks != STACKS_UNUSED &&
	    !question->lossless)
		selector.step_ns = 0;

	if (question->keys)
		selector.detail |= keys_detail(question->keys);
	for (size_t i = 0; question->keys && i < question->keys->n; i++)
		if (!is_standard_key(question->keys->items[i]))
			selector.detail |= DETAIL_LABEL_VALUES;
	if (question->lossless)
		selector.detail |= DETAIL_ADDRESSES | DETAIL_THREADS;
	if (needs_inlined_frames(selection, question))
		selector.detail |= DETAIL_ADDRESSES;
	selector.no_stacks =
		question->stacks == STACKS_UNUSED && !has_patterns(&selection->patterns);
	return selector;
}

/* Totals are exact and quick only without stacks, so the stacks' quality may take a second look. */
static int rate_stacks(struct source *source, struct selector selector, struct answer *answer)
{
	struct summary summary = answer->summary;
	if (selector.no_stacks && summary.count) {
		if (source_is_fleet(source) ||
		    answer->profile->end_ns - answer->profile->start_ns > LONG_RANGE_NS)
			return 0;
		selector.no_stacks = false;
		selector.step_ns = selector.detail = 0;
		CLEANUP(profile_free) struct profile *profile = NULL;
		int status = read_samples(source, &selector, &profile);
		if (status)
			return status;
		if (summarize(profile, &summary) < 0)
			return FAIL_NO_MEMORY();
	}
	answer->has_stack_shares = true;
	answer->truncated_share = share_of(summary.truncated, summary.count);
	answer->unnamed_share = share_of(summary.unnamed, summary.count);
	return 0;
}

int ask(const struct selection *selection, const struct question *question, struct answer *ret)
{
	announce_reading(question->source);
	int status = source_open(question->source);
	progress_end();
	if (status)
		return status;
	struct selector selector = make_selector(selection, question);
	struct fleet_source *fleet = &question->source->fleet;
	fleet->keys = question->keys ? question->keys->items : NULL;
	fleet->n_keys = question->keys ? question->keys->n : 0;
	fleet->all_labels = question->lossless;
	status = read_samples(question->source, &selector, &ret->profile);
	if (status)
		return status;
	draw_in_range(question, ret->profile);
	bool was_sampling = ret->profile->spans.n;
	profile_keep_spans_of(ret->profile, selector.event);
	ret->was_event_off = was_sampling && !ret->profile->spans.n;

	if (needs_inlined_frames(selection, question))
		progress_begin("Reading debug files (--no-inline skips this)");
	int err = refine(selection, question, &ret->profile);
	progress_end();
	if (err == -ELOOP)
		return FAIL("a --focus or --ignore pattern backtracks too much; simplify it");
	if (err < 0 || summarize(ret->profile, &ret->summary) < 0)
		return FAIL_NO_MEMORY();
	ret->source = question->source;
	ret->n_hosts = fleet->n_hosts;
	ret->has_all_events = !selector.event;
	ret->event = selector.event ?: source_default_event(question->source);
	return check_keys(question->keys, ret->profile)
		       ?: rate_stacks(question->source, selector, ret);
}

void answer_release_cleanup(struct answer *answer)
{
	profile_free(answer->profile);
}
