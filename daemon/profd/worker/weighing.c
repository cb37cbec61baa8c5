#include "profd/worker/weighing.h"

#include <linux/perf_event.h>

#include "profd/worker/ledger.h"

/* One hit's weight is an application's word, and sums must not overflow for it. */
#define MAX_HIT_WEIGHT (1ULL << 44)

enum {
	MAX_ALLOCATOR_FRAMES = 8
};

/* A counter at a rate has no one period, nor has the heap, where each process chooses its own. */
static uint64_t nominal_period(const struct event_spec *spec, const struct sample_cause *cause)
{
	if (spec->source == SOURCE_TIMER)
		return cause->weight;
	if (spec->source == SOURCE_HEAP)
		return 0;
	if (spec->source != SOURCE_COUNTER)
		return 1;
	return spec->period ?: !spec->frequency_hz && spec->perf_type == PERF_TYPE_SOFTWARE;
}

int weigh(struct weighing *weighing, struct live *live, const struct sample_cause *cause,
	  struct profile_sample *sample)
{
	const struct event_spec *spec = &weighing->events->items[cause->event];
	const char *name = spec->name;
	enum event_unit unit = UNIT_CPU_NS;
	sample->weight = cause->weight;
	if (spec->source == SOURCE_HEAP) {
		name = EVENT_HEAP_ALLOC;
		unit = UNIT_BYTES;
		sample->weight = allocation_weight(cause);
	} else if (spec->source != SOURCE_TIMER) {
		unit = UNIT_COUNT;
		sample->weight = MIN(cause->weight, MAX_HIT_WEIGHT) * MAX(cause->stride, 1);
	}

	uint64_t period = nominal_period(spec, cause);
	__typeof__(*weighing->cached) *cached = &weighing->cached[cause->event];
	if (cached->generation != live->generation ||
	    live->profile->events.items[cached->id].period != period) {
		int id = profile_add_event(live->profile, name, unit, period);
		if (id < 0)
			return id;
		cached->generation = live->generation;
		cached->id = id;
	}
	sample->event = cached->id;
	return 0;
}

static bool is_tracing_frame(const struct profile *profile, const struct profile_frame *frame)
{
	static const char *const prefixes[] = { "bpf_prog_",	"bpf_trace_run", "__bpf_trace_",
						"__traceiter_", "perf_trace_",	 "bpf_get_stack" };
	const char *name = profile_string(profile, frame->name);
	for (size_t i = 0; frame->kind == FRAME_KERNEL && i < ARRAY_SIZE(prefixes); i++)
		if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
			return true;
	return false;
}

static bool is_scheduler_frame(const struct profile *profile, const struct profile_frame *frame)
{
	const char *name = profile_string(profile, frame->name);
	return frame->kind == FRAME_KERNEL && strcmp(name + strspn(name, "_"), "schedule") == 0;
}

static const struct profile_frame *leaf_of(const struct profile *profile, uint32_t stack)
{
	return &profile->frames.items[profile->nodes.items[stack].frame];
}

/* The heap library's new calls the real one, which calls the library's malloc: all three go. */
static uint32_t caller_of_allocator(const struct profile *profile, uint32_t stack)
{
	const struct profile_node *nodes = profile->nodes.items;
	uint32_t library = leaf_of(profile, stack)->file, caller = stack;
	for (size_t depth = 0; library && stack && depth < MAX_ALLOCATOR_FRAMES; depth++) {
		if (leaf_of(profile, stack)->file == library)
			caller = nodes[stack].parent;
		stack = nodes[stack].parent;
	}
	return caller;
}

uint32_t trim_stack(const struct profile *profile, enum event_source source, uint32_t stack)
{
	if (source == SOURCE_HEAP)
		return caller_of_allocator(profile, stack);
	if (source != SOURCE_WAITS && source != SOURCE_TRACEPOINT)
		return stack;
	while (is_tracing_frame(profile, leaf_of(profile, stack)))
		stack = profile->nodes.items[stack].parent;
	/* Every wait ends in these, which would hide from `top` what it is for. */
	while (source == SOURCE_WAITS && is_scheduler_frame(profile, leaf_of(profile, stack)))
		stack = profile->nodes.items[stack].parent;
	return stack;
}
