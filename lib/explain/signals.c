#include "explain/signals.h"

#include <math.h>

#include "base/clock.h"

const char *finding_kind_name(enum finding_kind kind)
{
	static const char *const names[] = {
		[FINDING_CPU] = "cpu",
		[FINDING_THROTTLED] = "throttled",
		[FINDING_CONTENTION] = "contention",
		[FINDING_WAITING] = "waiting",
		[FINDING_MEMORY] = "memory",
		[FINDING_OOM] = "oom",
		[FINDING_SPAWNING] = "spawning",
	};
	return names[kind];
}

/* A look finds a thread waiting or not, so half a thread for 12 s is six looks' worth. */
#define WAIT(value, text, is_for_others)                                                  \
	{                                                                                 \
		EVENT_OFF_CPU, value, UNIT_WAIT_NS, FINDING_WAITING, EVENT_OFF_CPU, text, \
			.min_rise = 0.5, .min_ratio = 1.5, .min_amount = 8,               \
			.waits_for_others = (is_for_others)                               \
	}

#define STALL(event, kind, stacks, text)                                                          \
	{                                                                                         \
		event, NULL, UNIT_WAIT_NS, kind, stacks, text, .min_rise = 0.2, .min_ratio = 1.5, \
							       .min_amount = 3                    \
	}

#define LEVEL(event)                                                                   \
	{                                                                              \
		event, NULL, UNIT_HELD_BYTES, FINDING_MEMORY, EVENT_MEMORY_GROWTH,     \
			.min_rise = 100 * KIB, .min_ratio = 3, .min_amount = 48 * MIB, \
			.chronic_rate = 100 * KIB, .chronic_ns = 5 * NS_PER_MINUTE     \
	}

const struct signal signals[N_SIGNALS] = {
	[SIGNAL_OOM_KILLS] = { "oom-kills", NULL, UNIT_COUNT, FINDING_OOM,
			       .stacks = EVENT_MEMORY_GROWTH },
	[SIGNAL_THROTTLED] = { "throttled", NULL, UNIT_WAIT_NS, FINDING_THROTTLED, EVENT_CPU,
			       .min_rise = 0.1, .min_ratio = 2, .min_amount = 2,
			       .chronic_rate = 0.2, .chronic_ns = 25 * NS_PER_S },
	[SIGNAL_STARTS] = { EVENT_STARTS, NULL, UNIT_COUNT, FINDING_SPAWNING, .min_rise = 10,
			    .min_ratio = 3, .min_amount = 200 },
	[SIGNAL_CPU] = { EVENT_CPU, NULL, UNIT_CPU_NS, FINDING_CPU, EVENT_CPU, .min_rise = 0.2,
			 .min_ratio = 1.5, .min_amount = 4 },
	[SIGNAL_MEMORY] = LEVEL("memory"),
	[SIGNAL_RESIDENT] = LEVEL(EVENT_RESIDENT),
	[SIGNAL_MEMORY_STALL] =
		STALL("memory-stall", FINDING_MEMORY, EVENT_MEMORY_GROWTH, "for memory"),
	[SIGNAL_FUNCTION] = { EVENT_CPU, NULL, UNIT_CPU_NS, FINDING_CPU, EVENT_CPU, .min_rise = 0.2,
			      .min_ratio = 3, .min_amount = 6 },
	[SIGNAL_LOCK] = WAIT("lock", "for a lock", false),
	[SIGNAL_DISK] = WAIT("disk", "for the disk", false),
	[SIGNAL_IO_STALL] = STALL("io-stall", FINDING_WAITING, NULL, "for I/O"),
	[SIGNAL_SLEEP] = WAIT("sleep", "in a sleep", false),
	[SIGNAL_CHANNEL] = WAIT("channel", "on a channel", false),
	[SIGNAL_OTHER_WAIT] = WAIT("other", "in the kernel", false),
	[SIGNAL_SOCKET] = WAIT("socket", "on a socket", true),
	[SIGNAL_PIPE] = WAIT("pipe", "on a pipe", true),
	[SIGNAL_CHILD] = WAIT("child", "for a child process", true),
	[SIGNAL_CPU_STALL] = STALL("cpu-stall", FINDING_CONTENTION, NULL, "for a CPU"),
	[SIGNAL_IDLE] = { EVENT_OFF_CPU, "idle", UNIT_WAIT_NS, .min_rise = INFINITY },
};
