#include "analysis/summary.h"

#include "profile/levels.h"
#include "profile/measures.h"

static int64_t time_covered(const struct profile *profile)
{
	int64_t covered_ns = 0;
	ARRAY_FOR_EACH(span, &profile->spans) {
		int64_t from_ns = MAX(span->start_ns, profile->start_ns);
		int64_t to_ns = MIN(span->end_ns, profile->end_ns);
		if (from_ns < to_ns)
			covered_ns += to_ns - from_ns;
	}
	return covered_ns;
}

/* 1 if @sample belongs in a total, which of a level takes only the latest snapshots seen. */
static int is_current(struct levels *levels, const struct profile *profile,
		      const struct profile_sample *sample)
{
	const struct profile_labels *labels = &profile->labels.items[sample->labels];
	return labels_are_of_level(labels) ? levels_note(levels, labels, 0, sample->time_ns) : 1;
}

enum stack_trait {
	IS_TRUNCATED = 1 << 0,
	ENDS_UNNAMED = 1 << 1,
};

/* By node. Frames are looked up at random, so they too get a byte each, which stays in the cache.
 */
static uint8_t *find_stack_traits(const struct profile *profile)
{
	CLEANUP(free) uint8_t *of_frames = malloc(profile->frames.n);
	uint8_t *traits = of_frames ? calloc(profile->nodes.n, sizeof(*traits)) : NULL;
	if (!traits)
		return NULL;
	for (size_t id = 0; id < profile->frames.n; id++) {
		const struct profile_frame *frame = &profile->frames.items[id];
		of_frames[id] = (frame->kind == FRAME_TRUNCATED ? IS_TRUNCATED : 0) |
				(frame->flags & FRAME_UNNAMED ? ENDS_UNNAMED : 0);
	}
	const struct node_table nodes = profile->nodes;
	for (size_t id = 1; id < nodes.n; id++)
		traits[id] = (traits[nodes.items[id].parent] & IS_TRUNCATED) |
			     of_frames[nodes.items[id].frame];
	return traits;
}

int summarize_event(const struct profile *profile, uint32_t name, struct summary *ret)
{
	CLEANUP(free) uint8_t *traits = find_stack_traits(profile);
	if (!traits)
		return -ENOMEM;

	struct summary summary = { .covered_ns = time_covered(profile) };
	ARRAY_FOR_EACH(span, &profile->spans) {
		summary.kept += span->kept;
		summary.idle += span->idle;
		summary.lost += span->lost;
		summary.n_cpus = MAX(summary.n_cpus, span->n_cpus);
	}
	CLEANUP(levels_release) struct levels levels = { 0 };
	ARRAY_FOR_EACH(sample, &profile->samples)
		if (is_current(&levels, profile, sample) < 0)
			return -ENOMEM;
	ARRAY_FOR_EACH(sample, &profile->samples) {
		const struct profile_event *event = &profile->events.items[sample->event];
		if (event->name != name || !is_current(&levels, profile, sample))
			continue;
		if (summary.count == 0 || event->period < summary.shortest_period)
			summary.shortest_period = event->period;
		summary.longest_period = MAX(summary.longest_period, event->period);
		summary.unit = event->unit;
		summary.is_measured = sample_is_measured(profile, sample);
		summary.weight += sample->weight;
		summary.count += sample->count;
		summary.truncated += traits[sample->stack] & IS_TRUNCATED ? sample->count : 0;
		summary.unnamed += traits[sample->stack] & ENDS_UNNAMED ? sample->count : 0;
	}
	*ret = summary;
	return 0;
}

int summarize(const struct profile *profile, struct summary *ret)
{
	uint16_t event = profile->samples.n ? profile->samples.items->event : 0;
	return summarize_event(profile, profile->events.items[event].name, ret);
}
