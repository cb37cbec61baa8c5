/* What is watched of each unit, and how large a change in it must be to matter. */
#pragma once

#include "profile/waiting.h"

/* As JSON names them. */
enum finding_kind {
	FINDING_CPU,
	FINDING_THROTTLED,
	FINDING_CONTENTION,
	FINDING_WAITING,
	FINDING_MEMORY,
	FINDING_OOM,
	FINDING_SPAWNING,
};

const char *finding_kind_name(enum finding_kind kind);

/* Of two changes in one unit at one time, the earlier in this list is taken for the cause. */
enum signal_id {
	SIGNAL_OOM_KILLS,
	SIGNAL_THROTTLED,
	SIGNAL_STARTS,
	SIGNAL_CPU,
	SIGNAL_MEMORY,
	SIGNAL_RESIDENT,
	SIGNAL_MEMORY_STALL,
	SIGNAL_FUNCTION, /* one takes the CPU time that others had */
	SIGNAL_LOCK,
	SIGNAL_DISK,
	SIGNAL_IO_STALL,
	SIGNAL_SLEEP,
	SIGNAL_CHANNEL,
	SIGNAL_OTHER_WAIT,
	SIGNAL_SOCKET,
	SIGNAL_PIPE,
	SIGNAL_CHILD,
	SIGNAL_CPU_STALL,
	SIGNAL_IDLE, /* never a symptom */
	N_SIGNALS,
};

struct signal {
	const char *event;
	const char *wait; /* the value of that label, for one kind of off-cpu */
	enum event_unit unit;
	enum finding_kind kind;
	const char *stacks; /* the event whose stacks tell where, or NULL */
	const char *words;  /* for a wait: "for a lock" */

	/* Rates are those of rate_of(). For a level, they are its growth in bytes a second. */
	double min_rise;
	double min_ratio;
	double min_amount;     /* the rise times its seconds */
	double chronic_rate;   /* is wrong even if it has always been so; 0 if none is */
	int64_t chronic_ns;    /* for so long */
	bool waits_for_others; /* so its cause is likely another unit's trouble */
};

extern const struct signal signals[N_SIGNALS];
