#include "query/question.h"

#include <sys/stat.h>

#include "debuginfo/inlined_frames.h"
#include "profile/codec/codec.h"
#include "profile/free_labels.h"
#include "profile/spans.h"
#include "profile/waiting.h"

#define LONG_RANGE_NS (6 * NS_PER_HOUR)

enum {
	MAX_FLEET_SUMS = 300000
};

static void announce(const struct backend *backend, const char *work)
{
	if (backend->on_progress)
		backend->on_progress(work);
}

static void announce_reading(const struct backend *backend)
{
	/* What fills a pipe may be ssh, which asks for a password on the same terminal. */
	struct stat info;
	char work[128];
	if (!backend->path) {
		announce(backend, backend_is_fleet(backend) ? "Asking the fleet" : "Asking profd");
	} else if (backend->copy || (stat(backend->path, &info) == 0 && S_ISREG(info.st_mode))) {
		snprintf(work, sizeof(work), "Reading %s", backend_name(backend));
		announce(backend, work);
	}
}

static bool is_about_waits(const struct selector *selector)
{
	return selector_names_event(selector, EVENT_OFF_CPU) ||
	       selector_names_event(selector, EVENT_WALL);
}

static bool hides_idle(const struct question *question)
{
	ARRAY_FOR_EACH(pair, &question->filter.labels)
		if (same_key(*pair, WAIT_KEY))
			return false;
	return question->hides_idle && is_about_waits(&question->filter) &&
	       !(question->keys && lists_key(question->keys, WAIT_KEY));
}

/* Returns the weight of those that it took out. */
static uint64_t leave_out_idle(const struct question *question, struct profile *profile)
{
	uint64_t idle_ns = 0;
	if (!hides_idle(question))
		return 0;
	ARRAY_FOR_EACH(sample, &profile->samples)
		idle_ns += profile_labels_are_idle(profile, sample->labels) ? sample->weight : 0;
	ARRAY_KEEP_IF(sample, &profile->samples, !profile_labels_are_idle(profile, sample->labels));
	return idle_ns;
}

static int ask_fleet(const struct question *question, const struct selector *selector,
		     struct answer *ret, struct error *error)
{
	static const struct key_list export_keys = { .items = { "comm", "unit", "uid" }, .n = 3 };
	static const char *const name_keys[] = { "container", "container_name", "pod",
						 "namespace" };
	const struct key_list *keys = question->keys;
	/* There are no threads, so an export by thread gets their processes. */
	if (!keys || (keys->n == 1 && selector->detail & DETAIL_THREADS))
		keys = &export_keys;
	const char *kept_keys[MAX_KEYS + 1 + ARRAY_SIZE(name_keys)];
	size_t n_keys = keys->n;
	memcpy(kept_keys, keys->items, sizeof(keys->items));
	if (hides_idle(question))
		kept_keys[n_keys++] = WAIT_KEY;
	/* For the short names. */
	bool shows_containers =
		keys != &export_keys && (lists_key(keys, "unit") || lists_key(keys, "container"));
	for (size_t i = 0; shows_containers && i < ARRAY_SIZE(name_keys); i++)
		if (!lists_key(keys, name_keys[i]))
			kept_keys[n_keys++] = name_keys[i];
	enum flat_view view = question->frames == FRAMES_PROGRAM ? SHOWN_IN_PROGRAM : SHOWN_IN_ALL;
	const struct fleet_question asked = {
		.selector = selector,
		.hosts = question->hosts,
		.patterns = question->patterns,
		.keys = kept_keys,
		.n_keys = n_keys,
		.all_labels = question->lossless,
		.max_sums = MAX_FLEET_SUMS,
		.flat_view = question->stacks == STACKS_FLAT ? view : 0,
	};
	struct fleet_answer answer = { 0 };
	int err = backend_query_fleet(question->backend, &asked, &answer, error);
	ret->profile = answer.profile;
	ret->flat = answer.flat;
	ret->n_hosts = answer.n_hosts;
	return err;
}

/* Sets the profile of *@ret, and its number of hosts. */
static int read_samples(const struct question *question, const struct selector *selector,
			struct answer *ret, struct error *error)
{
	announce_reading(question->backend);
	int err = backend_is_fleet(question->backend)
			  ? ask_fleet(question, selector, ret, error)
			  : backend_query(question->backend, selector, &ret->profile, error);
	announce(question->backend, NULL);
	return err;
}

/* Sets the range of @profile, where @question left it open, to that of its spans. */
static void draw_in_range(const struct question *question, struct profile *profile)
{
	/* Damage at either end has no spans, and is part of the recording all the same. */
	if (!question->backend->path || profile->losses & PROFILE_DAMAGED)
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

int question_close_range(struct question *question, struct error *error)
{
	if (!question->backend->path ||
	    (question->since_ns != 0 && question->until_ns != INT64_MAX))
		return 0;
	struct selector selector = {
		.since_ns = question->since_ns,
		.until_ns = question->until_ns,
		.no_stacks = true,
		.no_measures = true,
	};
	CLEANUP(answer_release) struct answer all = { 0 };
	int err = backend_open(question->backend, error);
	if (err < 0)
		return err;
	/* The spans tell, and a whole history's totals would take many seconds. */
	selector.event = question->backend->input.profile ? NULL : NO_EVENT;
	err = read_samples(question, &selector, &all, error);
	if (err < 0)
		return err;
	draw_in_range(question, all.profile);
	question->since_ns = all.profile->start_ns;
	question->until_ns = all.profile->end_ns;
	return 0;
}

static int copy_profile(const struct profile *profile, struct profile **ret)
{
	CLEANUP(free) void *bytes = NULL;
	size_t size;
	int err = profile_encode(profile, &bytes, &size);
	return err < 0 ? err : profile_decode(bytes, size, ret);
}

/* ClickHouse applies the patterns itself, and has no addresses. */
static bool applies_patterns(const struct question *question)
{
	return has_patterns(&question->patterns) && !backend_is_fleet(question->backend);
}

static bool needs_debug_files(const struct question *question)
{
	return !backend_is_fleet(question->backend) &&
	       (question->stacks == STACKS_INLINED || has_patterns(&question->patterns));
}

static bool needs_inlined_frames(const struct question *question)
{
	return !question->no_inline && needs_debug_files(question);
}

/* Adds inlined frames and applies the patterns, which see them even if the answer must not. */
static int refine(const struct question *question, struct answer *answer, struct error *error)
{
	if (!needs_debug_files(question))
		return 0;
	CLEANUP(profile_free) struct profile *copy = NULL;
	if (needs_inlined_frames(question))
		announce(question->backend, "Reading debug files (--no-inline skips this)");
	int err = question->stacks == STACKS_AS_TAKEN ? copy_profile(answer->profile, &copy) : 0;
	struct profile *expanded = copy ?: answer->profile;
	err = err
		      ?: add_debug_frames(expanded, needs_inlined_frames(question),
					  &question->debug, &answer->notes);
	if (err == 0 && applies_patterns(question))
		err = apply_patterns(&question->patterns, expanded, answer->profile, error);
	announce(question->backend, NULL);
	return err == 0 || err == -ELOOP || err == -EINVAL ? err : error_answer_too_large(error);
}

/* An answer with every event has each measure twice, so one that is sampled stands for it. */
static int summarize_answer(struct answer *answer)
{
	const struct profile *profile = answer->profile;
	ARRAY_FOR_EACH(sample, &profile->samples)
		if (answer->measure || !sample_is_measured(profile, sample))
			return summarize_event(profile, profile->events.items[sample->event].name,
					       &answer->summary);
	int err = summarize_event(profile, 0, &answer->summary);
	if (answer->measure)
		answer->summary.unit = answer->measure->unit;
	return err;
}

/* Summarizes the stacks as @question shows them. */
static int show_frames(const struct question *question, struct answer *answer, struct error *error)
{
	CLEANUP(hidden_frames_release) struct hidden_frames unseen = { 0 };
	struct hidden_frames *hidden =
		question->stacks == STACKS_UNUSED ? &unseen : &answer->hidden;
	answer->idle_ns = leave_out_idle(question, answer->profile);
	hidden->n_samples = answer->flat.n_hidden;
	if ((question->frames == FRAMES_PROGRAM && !is_flat(&answer->flat) &&
	     hide_runtime_frames(answer->profile, hidden) < 0) ||
	    summarize_answer(answer) < 0)
		return error_answer_too_large(error);
	answer->summary.truncated += answer->flat.n_truncated;
	return 0;
}

/* Any word may be a free-form label, so only the samples can tell a slip of the finger. */
static int check_keys(const struct key_list *keys, const char *event, const struct profile *profile,
		      struct error *error)
{
	bool is_of_exits = event && strcmp(event, EVENT_EXITS) == 0;
	for (size_t i = 0; keys && profile->samples.n && i < keys->n; i++) {
		/* An exit has just one of the two. */
		bool known = is_standard_key(keys->items[i]) ||
			     (is_of_exits && (strcmp(keys->items[i], "status") == 0 ||
					      strcmp(keys->items[i], "signal") == 0));
		char scratch[LABEL_VALUE_SIZE];
		for (size_t j = 0; !known && j < profile->samples.n; j++)
			known = *profile_label(profile, &profile->samples.items[j], keys->items[i],
					       scratch);
		if (!known)
			return ERROR_USAGE(
				error,
				"--by: no sample has the label '%s'; all have " STANDARD_KEYS,
				keys->items[i]);
	}
	return 0;
}

static struct selector make_selector(const struct question *question)
{
	struct selector selector = question->filter;
	selector.since_ns = question->since_ns;
	selector.until_ns = question->until_ns;
	selector.step_ns = question->lossless ? STEP_EXACT : question->step_ns;
	if (!selector.event && !question->lossless)
		selector.event = (char *)backend_default_event(question->backend);

	/* Stacks are added up over the steps, which a level cannot be. */
	if (selector_names_level(&selector) && question->stacks != STACKS_UNUSED &&
	    !question->lossless)
		selector.step_ns = 0;

	if (question->keys && keys_need_threads(question->keys))
		selector.detail |= DETAIL_THREADS;
	for (size_t i = 0; question->keys && i < question->keys->n; i++)
		if (!is_standard_key(question->keys->items[i]))
			selector.detail |= DETAIL_LABEL_VALUES;
	if (question->keys && selector.detail & DETAIL_LABEL_VALUES)
		selector.keys = (selector_strings){ .items = (char **)question->keys->items,
						    .n = question->keys->n };
	if (question->keys && lists_key(question->keys, ARGUMENTS_KEY))
		selector.detail |= DETAIL_ARGUMENTS;
	if (question->keys && keys_need_cgroups(question->keys) && measure_find(selector.event))
		selector.detail |= DETAIL_CGROUPS;
	if (question->lossless)
		selector.detail |= DETAIL_ADDRESSES | DETAIL_THREADS;
	if (needs_inlined_frames(question))
		selector.detail |= DETAIL_ADDRESSES;
	selector.no_stacks = question->stacks == STACKS_UNUSED && !applies_patterns(question);
	return selector;
}

static void set_stack_shares(struct answer *answer, const struct summary *summary)
{
	answer->has_stack_shares = true;
	answer->truncated_share = share_of(summary->truncated, summary->count);
	answer->unnamed_share = share_of(summary->unnamed, summary->count);
}

/* Totals are exact and quick only without stacks, so the stacks' quality may take a second look. */
static int rate_stacks(const struct question *question, struct selector selector,
		       struct answer *answer, struct error *error)
{
	struct summary summary = answer->summary;
	if (answer->measure)
		return 0;
	if (selector.no_stacks && summary.count) {
		if (backend_is_fleet(question->backend) ||
		    answer->profile->end_ns - answer->profile->start_ns > LONG_RANGE_NS)
			return 0;
		selector.no_stacks = false;
		selector.step_ns = selector.detail = 0;
		CLEANUP(answer_release) struct answer stacks = { 0 };
		int err = read_samples(question, &selector, &stacks, error)
				  ?: show_frames(question, &stacks, error);
		if (err < 0)
			return err;
		summary = stacks.summary;
	}
	set_stack_shares(answer, &summary);
	return 0;
}

bool question_has_filter(const struct question *question)
{
	const struct selector *filter = &question->filter;
	return filter->pids.n || filter->cpus.n || filter->comms.n || filter->units.n ||
	       filter->cgroups.n || filter->containers.n || filter->labels.n ||
	       (filter->event && strcmp(filter->event, EVENT_CPU) != 0) ||
	       has_patterns(&question->patterns);
}

static enum emptiness emptiness(const struct question *question, const struct answer *answer)
{
	const struct summary *summary = &answer->summary;
	if (summary->count)
		return NOT_EMPTY;
	if (!summary->covered_ns)
		return EMPTY_OFF;
	/* The spans count no measure. */
	if (answer->measure)
		return answer->is_of_machine ? EMPTY_IDLE : EMPTY_NO_MATCH;
	/* With no filter, the samples that a span counts are another event's, or out of range. */
	if (summary->kept && (question_has_filter(question) || question->backend->own_only))
		return EMPTY_NO_MATCH;
	return summary->lost ? EMPTY_LOST : EMPTY_IDLE;
}

int ask(const struct question *question, struct answer *ret, struct error *error)
{
	announce_reading(question->backend);
	int err = backend_open(question->backend, error);
	announce(question->backend, NULL);
	if (err < 0)
		return err;
	struct selector selector = make_selector(question);
	err = read_samples(question, &selector, ret, error);
	if (err < 0)
		return err;
	draw_in_range(question, ret->profile);
	bool was_sampling = ret->profile->spans.n;
	profile_keep_spans_of(ret->profile, selector.event);
	ret->was_event_off = was_sampling && !ret->profile->spans.n;
	ret->is_coarse = is_about_waits(&selector) && profile_has_looks(ret->profile);

	/* Another tool's file may have any name for its samples. */
	ret->measure = question->backend->input.profile ? NULL : measure_find(selector.event);
	ret->is_of_machine = selector_means_machine(&selector) && !question->backend->own_only;

	if (ret->measure && question->stacks == STACKS_INLINED)
		notes_add(&ret->notes,
			  "%s has no stacks; 'profctl timeline' charts it, and --by unit splits it",
			  selector.event);

	err = refine(question, ret, error) ?: show_frames(question, ret, error);
	if (err < 0)
		return err;
	ret->backend = question->backend;
	ret->question = *question;
	ret->emptiness = emptiness(question, ret);
	ret->has_all_events = !selector.event;
	ret->event = selector.event ?: backend_default_event(question->backend);
	return check_keys(question->keys, ret->event, ret->profile, error)
		       ?: rate_stacks(question, selector, ret, error);
}

int answer_hide_runtime_frames(struct answer *answer)
{
	answer->question.frames = FRAMES_PROGRAM;
	int err = hide_runtime_frames(answer->profile, &answer->hidden) ?: summarize_answer(answer);
	if (answer->has_stack_shares)
		set_stack_shares(answer, &answer->summary);
	return err;
}

int ask_whole_weight(const struct question *question, uint64_t *ret, struct error *error)
{
	const struct question all = {
		.backend = question->backend,
		.since_ns = question->since_ns,
		.until_ns = question->until_ns,
		.filter.event = question->filter.event,
		.stacks = STACKS_UNUSED,
		.keys = &(struct key_list){ .n = 0 },
		.hides_idle = hides_idle(question),
	};
	struct selector selector = make_selector(&all);
	CLEANUP(answer_release) struct answer answer = { .measure = measure_find(selector.event) };
	int err =
		read_samples(&all, &selector, &answer, error) ?: show_frames(&all, &answer, error);
	if (err == 0)
		*ret = answer.summary.weight;
	return err;
}

int check_comparable(const struct answer *before, const struct answer *after, struct error *error)
{
	const struct summary *a = &before->summary, *b = &after->summary;
	bool by_share = lacks_times(a) || lacks_times(b);
	if (by_share && (!a->count || !b->count))
		return error_set(error, -ENODATA,
				 "there is nothing to compare: shares need samples on both sides");
	if (!by_share && (!a->covered_ns || !b->covered_ns))
		return error_set(
			error, -ENODATA,
			"there is nothing to compare: profd must have been sampling that event on both sides");
	if (a->count && b->count && a->unit != b->unit && !before->backend->input.has_no_unit &&
	    !after->backend->input.has_no_unit)
		return error_set(
			error, -EDOM,
			"%s and %s measure different things; give -e an event that both have",
			before->event, after->event);
	return 0;
}

void answer_release_cleanup(struct answer *answer)
{
	profile_free(answer->profile);
	hidden_frames_release_cleanup(&answer->hidden);
	flat_rest_release_cleanup(&answer->flat);
	notes_release_cleanup(&answer->notes);
}
