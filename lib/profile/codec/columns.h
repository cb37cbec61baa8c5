/*
 * The stored layout of a block, private to its encoder and decoder.
 *
 *	version		1 byte
 *	checksum	8 bytes: XXH3-64 of all that follows, seeded with the version
 *	each column:	size, stored size, and bytes: a zstd frame if the sizes differ
 *
 * Every number is a ULEB128. A "delta" is a zigzag-coded difference from the same field of the
 * record before, modulo 2^64. In version 1, a span has no events, and labels end with
 * "extra".
 */
#pragma once

#include "profile/codec/block.h"

enum {
	BLOCK_VERSION = 2,
	BLOCK_PREFIX_SIZE = 1 + sizeof(uint64_t),
};

enum column {
	COLUMN_HEADER,	     /* the fields of struct block_header */
	COLUMN_STRINGS,	     /* each with its NUL */
	COLUMN_FILES,	     /* path, build ID */
	COLUMN_FRAME_NAMES,  /* a fresh id */
	COLUMN_FRAME_PLACES, /* the address, as a delta from the last frame of that name */
	COLUMN_FRAME_REST,   /* file, source, line, kind, method, flags */
	COLUMN_NODE_FRAMES,  /* a fresh id, doubled, + 1 unless the parent is the node before */
	COLUMN_NODE_PARENTS, /* for those others */
	COLUMN_LABELS, /* pid as a delta, tid as 0 or 1 + a delta from the pid, and the rest */
	COLUMN_EVENTS, /* period, name, unit */
	COLUMN_SAMPLE_HEADS,   /* the CPU + 1, above the bits of enum sample_change */
	COLUMN_SAMPLE_TIMES,   /* the gap from the last sample of that CPU, as a delta */
	COLUMN_SAMPLE_STACKS,  /* twice the rise above the highest so far, or twice the id + 1 */
	COLUMN_SAMPLE_LABELS,  /* where changed: a delta */
	COLUMN_SAMPLE_COUNTS,  /* where changed: the event, then the count */
	COLUMN_SAMPLE_WEIGHTS, /* where changed: a delta from count * period */
	COLUMN_SPANS, /* start as a delta from the last end, length, and the other fields */
	N_COLUMNS,
};

/* All 64 bits wide, so that it is stored as an array. */
struct block_header {
	struct table_sizes base; /* before the block */
	struct table_sizes end;	 /* after it */
	uint64_t n_samples;
	uint64_t n_spans;
	struct time_range extent;
	struct time_range covered; /* the profile's start_ns and end_ns */
	uint64_t losses;
};

enum {
	N_HEADER_FIELDS = sizeof(struct block_header) / sizeof(uint64_t)
};

/* Since the last sample of the same CPU. */
enum sample_change {
	CHANGED_LABELS = 1 << 0,
	CHANGED_COUNT = 1 << 1,
	CHANGED_WEIGHT = 1 << 2,
	SAMPLE_CHANGE_BITS = 3,
};

/* The predictors' sizes are part of the format. Ids that share a slot only predict less well. */
enum {
	N_CPU_SLOTS = 256,
	N_NAME_SLOTS = 1024,
};

struct cpu_predictor {
	uint64_t time_ns;
	uint64_t gap_ns;
	uint64_t weight;
	uint32_t count;
	uint32_t labels;
	uint32_t event;
};

/*
 * What both sides know from the block so far. A "fresh id" is 0 for the id after the highest one
 * yet, which is how a new record is first used, and else the id + 1.
 */
struct predictor {
	uint64_t highest_name;
	uint64_t highest_frame;
	uint64_t highest_stack;
	uint64_t pid;
	uint64_t span_end_ns;
	uint64_t addresses[N_NAME_SLOTS];
	struct cpu_predictor cpus[N_CPU_SLOTS];
};

static inline void predictor_start(struct predictor *predictor, const struct table_sizes *base)
{
	*predictor = (struct predictor){ .highest_name = base->strings - 1,
					 .highest_frame = base->frames - 1,
					 .highest_stack = base->nodes - 1 };
}

static inline uint64_t zigzag(uint64_t difference)
{
	return difference << 1 ^ -(difference >> 63);
}

static inline uint64_t unzigzag(uint64_t code)
{
	return code >> 1 ^ -(code & 1);
}
