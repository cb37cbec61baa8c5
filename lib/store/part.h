/*
 * Parts are the store's table of contents, and form a forest. A part of level 0 stands for the
 * samples of one segment within one minute. A part of a higher level is a summary of its children,
 * within one window of that level. It has all its children or none. So each sample is under exactly
 * one root, however the clock has moved.
 */
#pragma once

#include "base/clock.h"
#include "profile/codec/block.h"
#include "store/database.h"

enum {
	LEVEL_EXACT,
	LEVEL_MINUTE,
	LEVEL_TEN_MINUTES,
	LEVEL_HOUR,
	N_LEVELS,
};

/* Stored. Fourteen days of hourly summaries this large fill their share of the default store. */
#define MAX_SUMMARY_BYTES (448 * KIB)

/* No summary bridges a longer gap, lest its samples be spread over a time when profd was off. */
#define MAX_GAP_NS (5 * NS_PER_S)

/* Of a block or a part. */
#define MAX_ID (INT64_MAX / 2)

struct level {
	int64_t window_ns;
	size_t max_nodes; /* of a summary */
	unsigned percent; /* of a full store */
};

extern const struct level store_levels[N_LEVELS];

static inline struct time_range level_window(int level, int64_t time_ns)
{
	int64_t window_ns = store_levels[level].window_ns, start_ns = time_ns - time_ns % window_ns;
	return (struct time_range){ start_ns, start_ns + window_ns };
}

struct part {
	int64_t id;	 /* 0 until it is stored */
	int64_t parent;	 /* 0 for a root */
	int64_t segment; /* at level 0: the id of the segment's first block */
	int level;
	struct time_range extent; /* of its samples and spans */
	uint64_t records; /* the work of reading it: samples (more if deep), or nodes and sums */
};

typedef ARRAY(struct part) part_array;

/* A measure has no stack to copy, and so it takes this many of its samples to make a record. */
enum {
	MEASURED_PER_RECORD = 16
};

static inline uint64_t sample_records(size_t n_samples, size_t n_measured)
{
	return n_samples - n_measured + n_measured / MEASURED_PER_RECORD;
}

#define SELECT_PARTS "SELECT id, parent, segment, level, start_ns, end_ns, records FROM parts "

bool part_is_valid(const struct part *part);

/* Appends what @sql, which starts with SELECT_PARTS, finds. */
int parts_load(sqlite3 *db, struct sql sql, part_array *parts);

/* Appends the parts that overlap @range, in order of parent, and holds them against the indexes. */
int parts_load_checked(sqlite3 *db, struct time_range range, part_array *parts);

/* An id that no block has passed, and no part refers beyond. */
int find_last_block(sqlite3 *db, int64_t *ret);

/* Exact samples in their stored form. */
struct block {
	int64_t id;
	int64_t segment;
	struct time_range extent;
	part_array parts; /* what it adds to the segment's parts */
	byte_array bytes;
};

void block_release(struct block *block);

/* These write within the caller's transaction. */
int store_block(sqlite3 *db, const struct block *block);
int store_exact_part(sqlite3 *db, int64_t segment, const struct part *part);
int store_summary(sqlite3 *db, const struct part *part, const byte_array *bytes,
		  const part_array *children);

/* Deletes all below the part @id, and the segments that no part needs any more. */
int delete_children(sqlite3 *db, int64_t id);

/* Likewise, and @part itself. */
int delete_tree(sqlite3 *db, const struct part *part);
