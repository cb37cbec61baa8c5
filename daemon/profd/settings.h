/* The daemon's settings. Each is a key of profd.conf and a long option of the same name. */
#pragma once

#include <limits.h>

#include "abi/family.h"
#include "base/options/options.h"
#include "profile/event_spec.h"

struct pid_list {
	uint32_t items[MAX_NAMED_PIDS];
	size_t n;
};

/* What is on though nobody asked for it, and so must not keep profd from starting. */
enum extra {
	EXTRA_LOOKS = 1,
	EXTRA_GROWTH = 2,
};

/* It holds no pointer, so that it can be sent to the worker. */
struct settings {
	uint64_t frequency_hz;
	uint64_t stack_bytes;
	uint64_t max_history_bytes;
	uint64_t max_memory_bytes;
	int64_t max_age_ns;
	double cpu_budget_percent; /* of the whole machine */
	unsigned unwinder;	   /* enum unwind_mode */
	bool omits_lifetimes;
	bool omits_growth;
	bool omits_looks;
	bool keeps_arguments;
	bool is_native_only;
	bool samples_isolated_cpus;
	bool allow_unsafe_kernel;
	char socket[PATH_MAX];
	char state_directory[PATH_MAX];
	char cgroup[PATH_MAX]; /* "" for the whole machine */
	struct event_list events;
	unsigned refused_extras; /* by the kernel, so they are off */

	/* Only on the command line, for `profctl record`. */
	bool is_recording;
	struct pid_list pids; /* with their descendants; empty for all */
};

/* Both fill a struct settings. Only the first are keys of the file. */
extern const struct flag setting_flags[], recording_flags[];

struct settings settings_defaults(void);

/* Takes from @fresh what can change while running. Returns the name of a change that cannot. */
const char *settings_update(struct settings *settings, const struct settings *fresh);

/* The extras that are on. */
unsigned settings_extras(const struct settings *settings);

/* Turns off those of @extras that are on, and notes them as refused. */
void settings_refuse_extras(struct settings *settings, unsigned extras);

/* Whether blocked threads are looked at now and then. The event off-cpu takes the place of that. */
static inline bool settings_look_at_waits(const struct settings *settings)
{
	return !settings->is_recording && !settings->omits_looks &&
	       !event_list_find(&settings->events, SOURCE_WAITS);
}

/* Of the ring for the samples of threads that are off their CPUs, or 0 if none are taken. */
static inline uint64_t settings_scan_ring_bytes(const struct settings *settings)
{
	if (event_list_find(&settings->events, SOURCE_WAITS))
		return 8 * MIB;
	/* A stack may fill half of it. */
	return !settings_look_at_waits(settings) ? 0 : 2 * MIB;
}

/* Whether the events "starts" and "exits" are on. */
static inline bool settings_count_lifetimes(const struct settings *settings)
{
	return !settings->is_recording && !settings->omits_lifetimes;
}
