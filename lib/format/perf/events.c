#include "format/perf/events.h"

#include "profile/measures.h"

/* For text that was printed without the field. */
#define EVENT_UNNAMED "samples"

/* Those that are no plain counts: perf's, and then those of profd's own export. */
static const struct known_event {
	const char *name;
	const char *own_name;
	enum event_unit unit;
} known_events[] = {
	{ "cpu-clock", EVENT_CPU, UNIT_CPU_NS },
	{ "task-clock", EVENT_CPU, UNIT_CPU_NS },
	{ "offcpu-time", EVENT_OFF_CPU, UNIT_WAIT_NS },
	{ EVENT_OFF_CPU, EVENT_OFF_CPU, UNIT_WAIT_NS },
	{ EVENT_WALL, EVENT_WALL, UNIT_WAIT_NS },
	{ EVENT_HEAP_ALLOC, EVENT_HEAP_ALLOC, UNIT_BYTES },
	{ EVENT_MEMORY_GROWTH, EVENT_MEMORY_GROWTH, UNIT_BYTES },
	{ EVENT_HEAP_LIVE, EVENT_HEAP_LIVE, UNIT_HELD_BYTES },
	{ EVENT_RESIDENT, EVENT_RESIDENT, UNIT_HELD_BYTES },
};

void perf_events_release(struct perf_events *events)
{
	string_table_release(&events->names);
	ARRAY_RELEASE(&events->list);
}

/* "cycles" of "cycles:P" or "cycles/freq=99/u". All of "sched:sched_switch" and "cpu/r1c2/". */
static struct text_span stem_of(struct text_span name)
{
	const char *slash = memchr(name.start, '/', span_length(name));
	const char *colon = memrchr(name.start, ':', span_length(name));
	struct text_span before = { name.start, slash }, terms = { slash, name.end };
	if (slash && !span_starts_with(before, "cpu_") && !span_is(before, "cpu") &&
	    (span_starts_with(terms, "/period=") || span_starts_with(terms, "/freq=") ||
	     span_starts_with(terms, "/call-graph=")))
		name.end = slash;
	else if (colon &&
		 span_is_made_of((struct text_span){ colon + 1, name.end }, "ukhIGHpPSDWeb"))
		name.end = colon;
	return name;
}

static const struct known_event *find_known(struct text_span stem)
{
	for (size_t i = 0; i < ARRAY_SIZE(known_events); i++)
		if (span_is(stem, known_events[i].name))
			return &known_events[i];
	return NULL;
}

static enum event_unit unit_of(const char *name)
{
	const struct known_event *known = find_known(stem_of(span_of(name)));
	const struct measure *measure = measure_find(name);
	return known ? known->unit : measure ? measure->unit : UNIT_COUNT;
}

int perf_events_count(struct perf_events *events, const struct perf_heading *heading)
{
	struct text_span name =
		span_length(heading->event) ? heading->event : span_of(EVENT_UNNAMED);
	int index = string_table_add(&events->names, name.start, span_length(name));
	if (index < 0 || index == MAX_PERF_EVENTS)
		return index < 0 ? index : -E2BIG;
	if ((size_t)index == events->list.n) {
		struct perf_event first = { .unit = UNIT_COUNT, .shortest_period = UINT64_MAX };
		/* Without periods, even a clock's samples can only be counted. */
		if (heading->fields & FIELD_PERIOD)
			first.unit = unit_of(string_table_get(&events->names, index));
		if (ARRAY_PUSH(&events->list, first) < 0)
			return -ENOMEM;
	}
	struct perf_event *event = &events->list.items[index];
	event->count++;
	event->shortest_period = MIN(event->shortest_period, heading->period);
	event->longest_period = MAX(event->longest_period, heading->period);
	return index;
}

/* A clock's periods may waver. Those of a counter that perf keeps at a rate are far apart. */
static uint64_t nominal_period(const struct perf_event *event)
{
	uint64_t spread = event->longest_period - event->shortest_period;
	if (!spread || (event->unit == UNIT_CPU_NS && spread <= event->shortest_period / 2))
		return event->weight / event->count;
	return event->unit == UNIT_COUNT;
}

/* Strings of the profile. */
struct spellings {
	int full, stem, own;
};

static int spell(struct profile *profile, const char *name, enum event_unit unit,
		 struct spellings *ret)
{
	struct text_span stem = stem_of(span_of(name));
	const struct known_event *known = unit == UNIT_COUNT ? NULL : find_known(stem);
	ret->full = profile_add_string(profile, name);
	ret->stem = span_length(stem)
			    ? string_table_add(&profile->strings, stem.start, span_length(stem))
			    : ret->full;
	ret->own = known ? profile_add_string(profile, known->own_name) : ret->stem;
	return (ret->full | ret->stem | ret->own) < 0 ? -ENOMEM : 0;
}

/* Events of one name would be summed, so those such as "cycles:u" and "cycles:k" keep perf's. */
static int choose_name(const struct spellings *all, size_t n, size_t index)
{
	for (size_t i = 0; i < n; i++)
		if (i != index && (all[i].own == all[index].own || all[i].full == all[index].own))
			return all[index].full;
	return all[index].own;
}

/* CPU time, as everywhere, or else the event with the most samples. */
static size_t choose_default(const struct perf_events *events)
{
	const struct perf_event *best = events->list.items;
	ARRAY_FOR_EACH(event, &events->list)
		if ((COMPARE(event->unit == UNIT_CPU_NS, best->unit == UNIT_CPU_NS)
			     ?: COMPARE(event->count, best->count)) > 0)
			best = event;
	return best - events->list.items;
}

int perf_events_finish(const struct perf_events *events, struct input *input)
{
	struct profile *profile = input->profile;
	size_t n = events->list.n;
	CLEANUP(free) struct spellings *all = calloc(n, sizeof(*all));
	int err = all ? 0 : -ENOMEM;
	for (size_t i = 0; err == 0 && i < n; i++)
		err = spell(profile, string_table_get(&events->names, i),
			    events->list.items[i].unit, &all[i]);
	for (size_t i = 0; err == 0 && i < n; i++) {
		const struct perf_event *event = &events->list.items[i];
		uint32_t name = choose_name(all, n, i);
		uint32_t stem = name == (uint32_t)all[i].own ? all[i].stem : all[i].full;
		struct profile_event record = { nominal_period(event), name, event->unit };
		err = ARRAY_PUSH(&profile->events, record)
			      ?: ARRAY_PUSH(&input->aliases, (struct input_alias){ all[i].full, name })
			      ?: ARRAY_PUSH(&input->aliases, (struct input_alias){ stem, name });
	}
	if (err == 0)
		input->default_event = profile->events.items[choose_default(events) + 1].name;
	return err;
}
