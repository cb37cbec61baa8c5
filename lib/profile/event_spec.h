/* The events that can be sampled, as -e and profd.conf name them. */
#pragma once

#include "profile/profile.h"

enum event_source {
	SOURCE_TIMER,
	SOURCE_WAITS,
	SOURCE_HEAP,
	SOURCE_GROWTH,
	SOURCE_COUNTER,
	SOURCE_TRACEPOINT, /* this and the rest are probes */
	SOURCE_UPROBE,
	SOURCE_USDT,
};

enum {
	EVENT_NAME_SIZE = 512,
	MAX_EVENT_SPECS = 32,
};

#define EVENT_HEAP "heap"

#define EVENT_SPEC_EXPECTED                                                                    \
	"up to 31 of off-cpu, heap, heap/period=BYTES/, memory-growth, "                       \
	"a counter such as page-faults, "                                                      \
	"cycles/freq=HZ/ or r01c2/period=N/, tracepoint:GROUP:NAME, uprobe:FILE:FUNCTION and " \
	"usdt:FILE:PROVIDER:NAME"

struct event_spec {
	enum event_source source;
	uint32_t perf_type; /* of a counter, as is the config */
	uint64_t perf_config;
	uint64_t period; /* at most one of these two is set; neither, for the default */
	uint64_t frequency_hz;
	uint64_t is_default;	    /* nobody named it, so it has to be cheap */
	char name[EVENT_NAME_SIZE]; /* as reports know it: without a period or a rate */
};

/* The first is always the timer. With no pointer and no padding, it is compared by bytes. */
struct event_list {
	size_t n;
	struct event_spec items[MAX_EVENT_SPECS];
};

#define EVENT_LIST_CPU                                     \
	{                                                  \
		.n = 1, .items = { { .name = EVENT_CPU } } \
	}

/* Adds the events in @text, which commas separate. One that is listed already is replaced. */
bool event_list_add(struct event_list *list, const char *text);

/* Adds the event @name as a default, unless it is listed or the list is full. */
void event_list_add_default(struct event_list *list, const char *name);
void event_list_remove_defaults(struct event_list *list);

/* Whether any beside the timer was asked for by name. */
bool event_list_has_named(const struct event_list *list);

/* The first from @source, or NULL. */
const struct event_spec *event_list_find(const struct event_list *list, enum event_source source);

static inline bool event_is_probe(const struct event_spec *spec)
{
	return spec->source >= SOURCE_TRACEPOINT;
}

/* A probe's name taken apart. A tracepoint has no file, and a uprobe no group. */
struct probe_name {
	char file[EVENT_NAME_SIZE];
	char group[EVENT_NAME_SIZE];
	char name[EVENT_NAME_SIZE];
};

/* False if a part is missing. */
bool probe_name_split(const struct event_spec *spec, struct probe_name *ret);
