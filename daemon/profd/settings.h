/* The daemon's settings. Each is a key of profd.conf and a long option of the same name. */
#pragma once

#include <limits.h>

#include "profile/event_spec.h"

/* It holds no pointer, so that it can be sent to the worker. */
struct settings {
	uint64_t frequency_hz;
	uint64_t stack_bytes;
	uint64_t max_history_bytes;
	uint64_t max_memory_bytes;
	int64_t max_age_ns;
	double cpu_budget_percent; /* of the whole machine */
	unsigned unwinder;	   /* enum unwind_mode */
	bool is_native_only;
	bool samples_isolated_cpus;
	bool allow_unsafe_kernel;
	char socket[PATH_MAX];
	char state_directory[PATH_MAX];
	char cgroup[PATH_MAX]; /* "" for the whole machine */
	struct event_list events;

	/* Only on the command line, for `profctl record`. */
	bool is_recording;
	uint64_t only_pid;
};

struct setting {
	const char *name;
	const char *argument; /* for the help; NULL for a switch */
	const char *help;
	const char *expected; /* for an error */
	bool (*parse)(struct settings *settings, const char *value);
	char short_option;
	bool is_option_only;
};

/* Ends with a NULL name. */
extern const struct setting setting_table[];

struct settings settings_defaults(void);

/* In any case, and with '_' or ' ' for '-'. */
const struct setting *setting_find(const char *name);

/* Takes from @fresh what can change while running. Returns the name of a change that cannot. */
const char *settings_update(struct settings *settings, const struct settings *fresh);
