#include "pipeline/events.h"

#include <linux/perf_event.h>

/* One hit's weight is an application's word, and sums must not overflow for it. */
#define MAX_HIT_WEIGHT (1ULL << 44)

enum {
	MAX_ALLOCATOR_FRAMES = 8
};

/* Sets the sample's weight, and returns the nominal one of its event, or 0 if it has none. */
typedef uint64_t weigher(const struct event_spec *spec, const struct sample_cause *cause,
			 uint64_t *weight);

static uint64_t weigh_tick(UNUSED const struct event_spec *spec, const struct sample_cause *cause,
			   uint64_t *weight)
{
	return *weight = cause->weight;
}

static uint64_t weigh_hit(UNUSED const struct event_spec *spec, const struct sample_cause *cause,
			  uint64_t *weight)
{
	*weight = MIN(cause->weight, MAX_HIT_WEIGHT) * MAX(cause->stride, 1);
	return 1;
}

/* A counter at a rate has no one period. */
static uint64_t weigh_count(const struct event_spec *spec, const struct sample_cause *cause,
			    uint64_t *weight)
{
	weigh_hit(spec, cause, weight);
	return spec->period ?: !spec->frequency_hz && spec->perf_type == PERF_TYPE_SOFTWARE;
}

static uint64_t weigh_gain(const struct event_spec *spec, const struct sample_cause *cause,
			   uint64_t *weight)
{
	weigh_hit(spec, cause, weight);
	return 0;
}

/* Each process chooses its own period. */
static uint64_t weigh_allocation(UNUSED const struct event_spec *spec,
				 const struct sample_cause *cause, uint64_t *weight)
{
	*weight = allocation_weight(cause);
	return 0;
}

static bool is_tracing_frame(const struct profile *profile, const struct profile_frame *frame)
{
	static const char *const prefixes[] = { "bpf_prog_",	"[bpf]",	"bpf_trace_run",
						"__bpf_trace_", "__traceiter_", "perf_trace_",
						"bpf_get_stack" };
	const char *name = profile_string(profile, frame->name);
	for (size_t i = 0; frame->kind == FRAME_KERNEL && i < ARRAY_SIZE(prefixes); i++)
		if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
			return true;
	return false;
}

static bool is_scheduler_frame(const struct profile *profile, const struct profile_frame *frame)
{
	const char *name = profile_string(profile, frame->name);
	name += strspn(name, "_");
	return frame->kind == FRAME_KERNEL &&
	       (strcmp(name, "schedule") == 0 || strcmp(name, "switch_to") == 0);
}

/* Returns how many of the innermost frames only served to take the sample. */
typedef size_t trimmer(const struct profile *profile, const struct frame_array *frames);

static size_t trim_tracing(const struct profile *profile, const struct frame_array *frames)
{
	size_t n = 0;
	while (n < frames->n && is_tracing_frame(profile, &profile->frames.items[frames->ids[n]]))
		n++;
	return n;
}

/* Every wait ends in the scheduler, which would hide from `top` what it is for. */
static size_t trim_scheduler(const struct profile *profile, const struct frame_array *frames)
{
	size_t n = trim_tracing(profile, frames);
	while (n < frames->n && is_scheduler_frame(profile, &profile->frames.items[frames->ids[n]]))
		n++;
	return n;
}

/* The heap library's new calls the real one, which calls the library's malloc: all three go. */
static size_t trim_allocator(const struct profile *profile, const struct frame_array *frames)
{
	size_t n = MIN(frames->n, MAX_ALLOCATOR_FRAMES);
	uint32_t library = n ? profile->frames.items[frames->ids[0]].file : 0;
	while (library && profile->frames.items[frames->ids[n - 1]].file != library)
		n--;
	return library ? n : 0;
}

static const struct event_kind {
	weigher *weigh; /* NULL if the weight is not known until its interval ends */
	enum event_unit unit;
	enum interval_kind interval;
	trimmer *trim;
	const char *name; /* of its samples, if that is not the event's own */
} kinds[] = {
	[SOURCE_TIMER] = { weigh_tick, .unit = UNIT_CPU_NS },
	[SOURCE_WAITS] = { .interval = INTERVAL_WAIT, .trim = trim_scheduler },
	[SOURCE_HEAP] = { weigh_allocation, UNIT_BYTES, INTERVAL_ALLOCATION, trim_allocator,
			  EVENT_HEAP_ALLOC },
	[SOURCE_GROWTH] = { weigh_gain, .unit = UNIT_BYTES },
	[SOURCE_COUNTER] = { weigh_count, .unit = UNIT_COUNT },
	[SOURCE_TRACEPOINT] = { weigh_hit, UNIT_COUNT, .trim = trim_tracing },
	[SOURCE_UPROBE] = { weigh_hit, .unit = UNIT_COUNT },
	[SOURCE_USDT] = { weigh_hit, .unit = UNIT_COUNT },
};

static const struct event_kind *kind_of(const struct events *events, uint32_t event)
{
	static const struct event_kind look = { .interval = INTERVAL_LOOK, .trim = trim_scheduler };
	return event == LOOK_EVENT ? &look : &kinds[events->list.items[event].source];
}

enum interval_kind events_interval_kind(const struct events *events, uint32_t event)
{
	return kind_of(events, event)->interval;
}

static int add_weighed(struct events *events, const struct interval_start *event,
		       struct stack_and_labels where)
{
	const struct event_spec *spec = &events->list.items[event->cause.event];
	const struct event_kind *kind = &kinds[spec->source];
	struct live_table *live = events->live;
	struct profile_sample sample = { .time_ns = event->time_ns,
					 .count = 1,
					 .stack = where.stack,
					 .labels = where.labels,
					 .cpu = event->cpu };
	uint64_t period = kind->weigh(spec, &event->cause, &sample.weight);
	uint64_t *memo = &events->memos[event->cause.event];
	int id = live_recall(live, 0, *memo);
	if (id < 0 || live->profile->events.items[id].period != period) {
		id = profile_add_event(live->profile, kind->name ?: spec->name, kind->unit, period);
		*memo = id < 0 ? 0 : live_memo(live, 0, id);
	}
	return live_add_sample(live, id, sample);
}

int events_add_sample(struct events *events, struct sample *sample,
		      const struct frame_array *frames)
{
	const struct event_kind *kind = kind_of(events, sample->event.cause.event);
	size_t n_trimmed = kind->trim ? kind->trim(events->live->profile, frames) : 0;
	int stack = live_add_stack(events->live, sample->tid, frames->ids + n_trimmed,
				   frames->n - n_trimmed);
	if (stack < 0)
		return stack;
	if (sample->is_verified &&
	    !live_stack_is(events->live, stack, frames->ids + n_trimmed, frames->n - n_trimmed))
		events->totals->disagreed++;
	sample->is_verified = false;
	struct stack_and_labels where = { stack, frames->labels };
	if (sample->is_provisional) {
		/* From now on, its interval is counted under the whole stack. */
		struct stack_and_labels *held =
			intervals_find_stack(events->intervals, &sample->event);
		if (held)
			*held = where;
		return 0;
	}
	int err = kind->weigh ? add_weighed(events, &sample->event, where) : 0;
	if (!err && sample->entry)
		intervals_fill(events->intervals, TAKE(sample->entry), &where);
	return err;
}
