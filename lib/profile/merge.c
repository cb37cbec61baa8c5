#include "profile/merge.h"

#include "base/clock.h"
#include "profile/shrink.h"
#include "profile/spans.h"
#include "profile/tables/look_ahead.h"
#include "profile/tables/sums.h"

/* In the maps of labels, events and CPUs: the selector does not pass it. */
#define REJECTED UINT32_MAX

/* A report needs about five times the size of its answer. An export of each sample needs no more.
 */
#define MAX_SUMMED_SIZE (96 * MIB)
#define MAX_EXACT_SIZE (384 * MIB)

enum {
	/* What one sample may add once room is short. More would only be folded again. */
	NODES_PER_SAMPLE = 128,
	/* Spans are joined once they fill one part in this many of the limit. */
	SPAN_SHARE = 8,
	SAMPLES_AHEAD = 16,
};

/* Spreading a sum over shorter steps would only invent times. */
#define MIN_SPREAD_STEP_NS NS_PER_S

struct merger {
	const struct selector *selector;
	struct profile *result;
	struct importer importer;
	id_map labels, events, cpus;
	struct sum_index sums;
	struct levels levels;
	bool keeps_empty_levels;
	size_t max_size;
	struct shrinking shrinking;
	bool rations_nodes;
	struct time_range extent;
	struct time_range step; /* the last one used, which saves a division per sample */
};

struct merger *merger_new(const struct selector *selector)
{
	CLEANUP(merger_free) struct merger *merger = calloc(1, sizeof(*merger));
	if (!merger)
		return NULL;
	merger->result = profile_new();
	merger->selector = selector;
	merger->max_size = SIZE_MAX;
	merger->shrinking.step_ns = MAX(selector->step_ns, 0);
	merger->extent = RANGE_NONE;
	merger->importer.target = merger->result;
	merger->importer.keep_addresses = selector->detail & DETAIL_ADDRESSES;
	merger->importer.keep_threads = selector_needs_threads(selector);
	merger->importer.selector = selector;
	return merger->result ? TAKE(merger) : NULL;
}

void merger_free(struct merger *merger)
{
	if (!merger)
		return;
	profile_free(merger->result);
	importer_release(&merger->importer);
	ARRAY_RELEASE(&merger->labels);
	ARRAY_RELEASE(&merger->events);
	ARRAY_RELEASE(&merger->cpus);
	sum_index_release_cleanup(&merger->sums);
	levels_release_cleanup(&merger->levels);
	free(merger);
}

void merger_forget_source(struct merger *merger)
{
	importer_forget(&merger->importer);
	merger->labels.n = merger->events.n = 0;
}

void merger_note_damage(struct merger *merger, struct time_range range)
{
	merger->result->losses |= PROFILE_DAMAGED;
	merger->extent = range_union(merger->extent, range);
}

size_t merger_bytes(const struct merger *merger)
{
	return profile_bytes(merger->result) + sum_index_bytes(&merger->sums);
}

size_t answer_size_limit(const struct selector *selector)
{
	return selector->step_ns == STEP_EXACT ? MAX_EXACT_SIZE : MAX_SUMMED_SIZE;
}

void merger_set_limit(struct merger *merger, uint64_t max_size)
{
	merger->max_size = MIN(max_size, answer_size_limit(merger->selector));
}

void merger_ration_nodes(struct merger *merger)
{
	merger->rations_nodes = true;
}

/* The step that holds @time_ns. Steps go on before since_ns, for a range that was widened. */
static struct time_range step_at(struct merger *merger, int64_t time_ns)
{
	if (time_ns >= merger->step.start_ns && time_ns < merger->step.end_ns)
		return merger->step;
	int64_t step_ns = MIN(merger->selector->step_ns, MAX_TIME_NS);
	if (step_ns <= 0)
		return merger->step = RANGE_ALL;
	int64_t into_ns = (time_ns - MAX(merger->selector->since_ns, 0)) % step_ns;
	int64_t start_ns = time_ns - (into_ns < 0 ? into_ns + step_ns : into_ns);
	return merger->step = (struct time_range){ MAX(start_ns, 0), start_ns + step_ns };
}

static int add_to_sum(struct merger *merger, struct profile_sample sample)
{
	if (merger->selector->step_ns == STEP_EXACT && !merger->shrinking.grain_ns)
		return ARRAY_PUSH(&merger->result->samples, sample);
	shrinking_round_time(&merger->shrinking, merger->result, &sample);
	return profile_add_to_sum(merger->result, &merger->sums, &sample);
}

/* Deals the samples of @sum out over the steps of @window, as if they were evenly spaced. */
static int spread_sum(struct merger *merger, struct profile_sample sum, struct time_range window)
{
	merger->result->losses |= PROFILE_SPREAD_TIMES;
	int64_t gap_ns = MAX((window.end_ns - window.start_ns) / sum.count, 1);
	/* Without a phase of its own, every small sum would land in the first step. */
	int64_t time_ns =
		window.start_ns + (int64_t)(hash_u64(sum.weight + sum.labels + sum.stack) % gap_ns);
	while (sum.count) {
		struct time_range step = step_at(merger, time_ns);
		struct profile_sample part = sum;
		part.time_ns = step.start_ns;
		if (step.end_ns < window.end_ns)
			part.count = MIN(sum.count, (step.end_ns - time_ns + gap_ns - 1) / gap_ns);
		part.weight = (unsigned __int128)sum.weight * part.count / sum.count;
		int err = add_to_sum(merger, part);
		if (err < 0)
			return err;
		sum.count -= part.count;
		sum.weight -= part.weight;
		time_ns += part.count * gap_ns;
	}
	return 0;
}

static int judge_labels(struct merger *merger, const struct profile *source, uint32_t id,
			enum merge_view view)
{
	struct profile_labels labels = source->labels.items[id];
	bool hidden = (view == VIEW_STACKS && labels.flags & LABELS_TALLY) ||
		      (view == VIEW_PROCESSES && labels.flags & LABELS_POOLED &&
		       !(labels.flags & LABELS_TALLY));
	merger->labels.items[id] = REJECTED;
	/* The process that was asked for may be among those that have lost their pid. */
	if (view == VIEW_PROCESSES && !hidden && labels.flags & LABELS_POOLED)
		merger->result->losses |= PROFILE_POOLED_PROCESSES;
	if (!hidden && selector_misses_id(merger->selector, source, id))
		merger->result->losses |= PROFILE_FOLDED_LABELS;
	if (hidden || !selector_passes_labels(merger->selector, source, id))
		return 0;
	if (view == VIEW_PROCESSES && labels.flags & LABELS_TALLY && !merger->selector->no_stacks)
		merger->result->losses |= PROFILE_FOLDED_STACKS;
	if (view != VIEW_BOTH)
		labels.flags &= ~LABELS_TALLY;
	int new_id =
		import_labels(&merger->importer, selector_visible_labels(merger->selector, labels));
	merger->labels.items[id] = new_id + 1;
	return new_id;
}

static int add_event(struct merger *merger, const struct profile *source, uint32_t id)
{
	int new_id = selector_names_event(merger->selector, EVENT_WALL)
			     ? profile_add_event(merger->result, EVENT_WALL, UNIT_WAIT_NS, 0)
			     : import_event(&merger->importer, source->events.items[id]);
	merger->events.items[id] = new_id + 1;
	return new_id;
}

static int judge_cpu(struct merger *merger, uint16_t cpu)
{
	if (id_map_extend(&merger->cpus, cpu + 1) < 0)
		return -ENOMEM;
	uint32_t kept = merger->importer.keep_threads ? cpu : CPU_UNKNOWN;
	merger->cpus.items[cpu] = selector_passes_cpu(merger->selector, cpu) ? kept + 1 : REJECTED;
	return 0;
}

/* Gives *@sample the result's ids. Returns 1 if it passes and 0 if not. */
static int translate_sample(struct merger *merger, const struct profile *source,
			    enum merge_view view, struct profile_sample *sample)
{
	/* First, so that the labels of other events are not copied. */
	uint32_t *event = &merger->events.items[sample->event];
	if (UNLIKELY(!*event) && !selector_passes_event(merger->selector, source, sample->event))
		*event = REJECTED;
	if (*event == REJECTED)
		return 0;
	if (UNLIKELY(sample->cpu >= merger->cpus.n || !merger->cpus.items[sample->cpu]) &&
	    judge_cpu(merger, sample->cpu) < 0)
		return -ENOMEM;
	if (merger->cpus.items[sample->cpu] == REJECTED)
		return 0;
	if (UNLIKELY(!merger->labels.items[sample->labels]) &&
	    judge_labels(merger, source, sample->labels, view) < 0)
		return -ENOMEM;
	if (merger->labels.items[sample->labels] == REJECTED)
		return 0;
	int err = *event ? 0 : add_event(merger, source, sample->event);
	if (err < 0)
		return err;

	size_t n_nodes =
		merger->rations_nodes ? NODES_PER_SAMPLE * (size_t)MAX(sample->count, 1) : SIZE_MAX;
	int stack = merger->selector->no_stacks
			    ? 0
			    : import_stack_within(&merger->importer, sample->stack, n_nodes);
	if (stack < 0)
		return stack;
	sample->stack = stack;
	sample->cpu = merger->cpus.items[sample->cpu] - 1;
	sample->labels = merger->labels.items[sample->labels] - 1;
	sample->event = merger->events.items[sample->event] - 1;
	return 1;
}

/* A snapshot keeps its own time. One that the selector rejects still outdates those before it. */
static int add_level(struct merger *merger, const struct profile *source, enum merge_view view,
		     struct profile_sample sample)
{
	if (!selector_passes_event(merger->selector, source, sample.event))
		return 0;
	merger->keeps_empty_levels |= view == VIEW_BOTH;
	int passes = levels_note(&merger->levels, &source->labels.items[sample.labels],
				 step_at(merger, sample.time_ns).start_ns, sample.time_ns);
	if (passes > 0)
		passes = translate_sample(merger, source, view, &sample);
	if (passes <= 0)
		return passes;
	merger->extent = range_union(merger->extent,
				     (struct time_range){ sample.time_ns, sample.time_ns + 1 });
	return add_to_sum(merger, sample);
}

static int compare_spans(const void *left, const void *right)
{
	const struct profile_span *a = left, *b = right;
	return COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->end_ns, b->end_ns);
}

/* Joins the spans that touch within one step, or else within @length_ns. */
static void join_spans(struct merger *merger, int64_t length_ns)
{
	struct profile *result = merger->result;
	if (!result->spans.n)
		return;
	ARRAY_SORT(&result->spans, compare_spans);
	struct profile_span *last = result->spans.items;
	for (size_t i = 1; i < result->spans.n; i++) {
		const struct profile_span *span = &result->spans.items[i];
		if (span_continues(last, span) &&
		    (span->end_ns <= step_at(merger, last->start_ns).end_ns ||
		     span->end_ns - last->start_ns <= length_ns))
			span_extend(last, span);
		else
			*++last = *span;
	}
	result->spans.n = last + 1 - result->spans.items;
}

static bool is_outdated(struct merger *merger, const struct profile_sample *sample,
			int64_t start_ns)
{
	const struct profile_labels *labels = &merger->result->labels.items[sample->labels];
	if (!labels_are_of_level(labels))
		return false;
	if ((!sample->count && !merger->keeps_empty_levels) ||
	    (labels->flags & LABELS_EXITED && sample->time_ns < start_ns))
		return true;
	return levels_note(&merger->levels, labels, step_at(merger, sample->time_ns).start_ns,
			   sample->time_ns) == 0;
}

static void drop_outdated_levels(struct merger *merger, int64_t start_ns)
{
	struct profile *result = merger->result;
	ARRAY_KEEP_IF(sample, &result->samples, !is_outdated(merger, sample, start_ns));
}

static int follow(struct merger *merger, const struct profile *source)
{
	if (importer_follow(&merger->importer, source) < 0 ||
	    id_map_extend(&merger->labels, source->labels.n) < 0 ||
	    id_map_extend(&merger->events, source->events.n) < 0)
		return -ENOMEM;
	return 0;
}

static void limit_spans(struct merger *merger)
{
	struct profile *result = merger->result;
	size_t max_spans = merger->max_size / SPAN_SHARE / sizeof(*result->spans.items);
	join_spans(merger, 0);
	for (int64_t ns = NS_PER_MINUTE; result->spans.n > max_spans && ns < MAX_TIME_NS; ns *= 2) {
		join_spans(merger, ns);
		result->losses |= PROFILE_COARSE_TIMES;
	}
}

/* Shrinks the result to half its limit, so that this is rare. */
static int make_room(struct merger *merger, const struct profile *source, enum merge_view view)
{
	if (merger->levels.keys.n)
		drop_outdated_levels(merger, 0);
	limit_spans(merger);
	sum_index_release_cleanup(&merger->sums);
	merger->shrinking.leaves_tallies = merger->shrinking.folds_rare_leaves = view == VIEW_BOTH;
	int err = profile_shrink(&merger->result, merger->max_size / 2, &merger->shrinking);
	if (err < 0)
		return err;
	if (profile_size(merger->result) > merger->max_size - merger->max_size / SPAN_SHARE)
		return -E2BIG;
	merger->rations_nodes |= !!(merger->result->losses & PROFILE_FOLDED_STACKS);
	merger->importer.target = merger->result;
	merger->importer.keep_addresses &= !merger->shrinking.has_dropped_addresses;
	merger_forget_source(merger);
	return follow(merger, source);
}

static int keep_within_limit(struct merger *merger, const struct profile *source,
			     enum merge_view view)
{
	return UNLIKELY(profile_size(merger->result) > merger->max_size)
		       ? make_room(merger, source, view)
		       : 0;
}

/* Prepares for the samples after @sample, which would each wait for several cache misses. */
static void prepare_next(struct merger *merger, const struct profile *source,
			 const struct profile_sample *sample)
{
	if (merger->selector->no_stacks ||
	    source->samples.items + source->samples.n - sample <= SAMPLES_AHEAD)
		return;
	look_ahead(&merger->importer, sample[SAMPLES_AHEAD].stack);
	const uint32_t *known = merger->importer.nodes.items;
	sum_index_prefetch_entry(&merger->sums, known[sample[SAMPLES_AHEAD].stack] - 1);
	sum_index_prefetch_sum(&merger->sums, merger->result,
			       known[sample[SAMPLES_AHEAD / 2].stack] - 1);
}

static int add_samples(struct merger *merger, const struct profile *source,
		       const struct merge_part *part)
{
	bool spread = part->is_window && merger->selector->step_ns >= MIN_SPREAD_STEP_NS &&
		      !range_contains(step_at(merger, part->range.start_ns), part->range);
	/* Without its waits, CPU time would pass for all of wall time. */
	CLEANUP(array) range_array unmeasured = { 0 };
	if (selector_names_event(merger->selector, EVENT_WALL) &&
	    profile_find_times_without(source, EVENT_WALL, &unmeasured) < 0)
		return -ENOMEM;
	ARRAY_FOR_EACH(original, &source->samples) {
		struct time_range moment = { original->time_ns, original->time_ns + 1 };
		if (!range_contains(part->range, moment) ||
		    ranges_hold(&unmeasured, original->time_ns))
			continue;
		if (UNLIKELY(labels_are_of_level(&source->labels.items[original->labels])) &&
		    merger->selector->step_ns != STEP_EXACT) {
			int err = add_level(merger, source, part->view, *original)
					  ?: keep_within_limit(merger, source, part->view);
			if (err < 0)
				return err;
			continue;
		}
		prepare_next(merger, source, original);
		struct profile_sample sample = *original;
		int err = translate_sample(merger, source, part->view, &sample);
		if (err > 0) {
			merger->extent = range_union(merger->extent, moment);
			sample.time_ns = step_at(merger, sample.time_ns).start_ns;
			err = spread && sample.count ? spread_sum(merger, sample, part->range)
						     : add_to_sum(merger, sample);
			err = err ?: keep_within_limit(merger, source, part->view);
		}
		if (err < 0)
			return err;
	}
	return 0;
}

static struct profile_span span_part(const struct profile_span *span, struct time_range part)
{
	struct time_range whole = span_range(span);
	return (struct profile_span){ .start_ns = part.start_ns,
				      .end_ns = MIN(part.end_ns, span->end_ns),
				      .kept = share_within(span->kept, whole, part),
				      .idle = share_within(span->idle, whole, part),
				      .lost = share_within(span->lost, whole, part),
				      .n_cpus = span->n_cpus,
				      .events = span->events };
}

static int add_spans(struct merger *merger, const struct profile *source, struct time_range range)
{
	ARRAY_FOR_EACH(span, &source->spans) {
		struct time_range part = range_intersection(span_range(span), range);
		if (range_is_empty(part))
			continue;
		merger->extent = range_union(merger->extent, part);
		if (import_span(&merger->importer, span_part(span, part)) < 0)
			return -ENOMEM;
	}
	return 0;
}

int merger_add(struct merger *merger, const struct profile *source, const struct merge_part *part)
{
	if (follow(merger, source) < 0)
		return -ENOMEM;

	struct time_range covered = range_intersection(
		(struct time_range){ source->start_ns, source->end_ns }, part->range);
	if (!range_is_empty(covered) && !part->is_window)
		merger->extent = range_union(merger->extent, covered);
	merger->result->losses |= source->losses & ~part->ignored_losses;
	int err = add_samples(merger, source, part) ?: add_spans(merger, source, part->range);
	return err ?: keep_within_limit(merger, source, part->view);
}

struct profile *merger_finish(struct merger *merger, struct time_range range)
{
	struct profile *result = merger->result;
	bool no_data = range_is_empty(merger->extent);
	int64_t start_ns = range.start_ns > 0 || no_data ? range.start_ns : merger->extent.start_ns;
	int64_t end_ns = range.end_ns < INT64_MAX ? range.end_ns : merger->extent.end_ns;
	result->start_ns = valid_time(start_ns);
	result->end_ns = MIN(MAX(end_ns, result->start_ns), MAX_TIME_NS);
	if (merger->levels.keys.n)
		drop_outdated_levels(merger, result->start_ns);
	ARRAY_FOR_EACH(sample, &result->samples)
		sample->time_ns = MAX(sample->time_ns, result->start_ns);
	join_spans(merger, 0);
	return TAKE(merger->result);
}

int profile_select(const struct profile *source, const struct selector *selector,
		   struct profile **ret)
{
	CLEANUP(merger_free) struct merger *merger = merger_new(selector);
	if (!merger)
		return -ENOMEM;
	struct merge_part part = { .range = { selector->since_ns, selector->until_ns } };
	int err = merger_add(merger, source, &part);
	if (err < 0)
		return err;
	*ret = merger_finish(merger, part.range);
	return 0;
}
