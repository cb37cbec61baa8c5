/*
 * Bytes that are held are a level, and not an amount to add up over time. A process's samples of
 * one moment are a snapshot of all that it held, and only its latest snapshot counts. An empty one
 * is a sample with no count. A running process has one at least every LEVEL_LIFETIME_NS.
 */
#pragma once

#include "base/clock.h"
#include "profile/profile.h"

#define LEVEL_LIFETIME_NS (15 * NS_PER_S)

/* More than the wall clock's offset wavers, so that the order of two snapshots is kept. */
#define MIN_SNAPSHOT_GAP_NS (100 * NS_PER_US)

enum process_level {
	LEVEL_HEAP,
	LEVEL_RESIDENT,
	N_PROCESS_LEVELS,
};

/* Each level of a process counts as a program of its own, so that none outdates another. */
static inline uint32_t level_program(enum process_level level, uint64_t start_ns,
				     uint64_t exec_count)
{
	return (uint32_t)hash_u64(start_ns + hash_u64(exec_count)) * N_PROCESS_LEVELS + level;
}

/* For the labels of a snapshot. @program tells apart the programs that have had one pid. */
static inline uint32_t level_flags(uint32_t program, bool has_exited)
{
	return (program << LABELS_PROGRAM_SHIFT | LABELS_LEVEL) | (has_exited ? LABELS_EXITED : 0);
}

/* Once pooled, it has no process to be compared by, and is summed like any other sample. */
static inline bool labels_are_of_level(const struct profile_labels *labels)
{
	return (labels->flags & (LABELS_LEVEL | LABELS_POOLED)) == LABELS_LEVEL;
}

struct level_key {
	int64_t step_ns;
	uint32_t pid;
	uint32_t program;
};

/* The time of each process's latest snapshot, in each step. Zeroed, it is empty. */
struct levels {
	INTERNED(struct level_key) keys;
	ARRAY(int64_t) latest_ns;
};

/* Notes a snapshot in the step that starts at @step_ns. Returns 1 if none is later, or else 0. */
int levels_note(struct levels *levels, const struct profile_labels *labels, int64_t step_ns,
		int64_t time_ns);

void levels_release_cleanup(struct levels *levels);
