/*
 * The event "resident": each large process's size, as a level with no stack (see profile/levels.h).
 * Nothing is polled. A size comes with each sample, and from BPF when it has moved, and the last
 * one is repeated at intervals.
 */
#pragma once

#include "base/clock.h"
#include "pipeline/labels/labels.h"
#include "proc/host.h"

#define RESIDENT_INTERVAL_NS (5 * NS_PER_S)

enum {
	MAX_RESIDENTS = 256, /* at each interval, all but so many of the largest are dropped */
	MAX_RESIDENT_CANDIDATES = 4096,
};

/* Zeroed but for the first three fields, it is ready. */
struct residents {
	struct host *host;
	struct live_table *live;
	struct labels *labels;
	struct resident *by_pid;
	int64_t due_ns;
};

/* Takes the size in @record. @run may be NULL. */
void residents_see(struct residents *residents, const struct run_record *record, struct run *run);

/* At an exec or an exit. One that SIGKILL ended keeps its last size, since that may be why. */
void residents_end(struct residents *residents, const struct run_record *record);

/* Takes the snapshots that are due by @now_ns. */
void residents_advance(struct residents *residents, int64_t now_ns);

/* Takes a snapshot of each process that has changed since its last. */
void residents_flush(struct residents *residents);
