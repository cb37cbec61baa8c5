/*
 * One sample's walk through a runtime that a reader reads. What the walk needs and is not known, or
 * may have changed, is asked for, and then the sample waits and is walked again.
 */
#pragma once

#include "runtime/readers/target.h"
#include "unwind/unwinder.h"

enum {
	MAX_READ_FRAMES = 8192 /* in a sample, with the inlined ones */
};

struct read_walk {
	struct guide guide;
	struct target *target;
	const struct snapshot *snapshot;
	const struct code_map *code;
	int64_t time_ns;
	struct reader section; /* the runtime's own, of the record */
	bool may_ask;
	bool is_full; /* no place may be added */
	bool has_asked;
	bool has_missed; /* something was not known at all */
	size_t n_frames;
	size_t n_unknown; /* places that were sought and not found */
	/* The runtime sets these. */
	uint64_t epoch; /* the sample's, or 0: see struct answers_head */
	size_t next_item;
	uint64_t own_sp;
};

/* How a runtime's frames are found. */
struct read_runtime {
	const char *const *file_names; /* globs that hint at it before its binary is loaded */
	const char *stub_file;
	unsigned section;
	bool (*has_config)(const struct runtime_layout *layout); /* for BPF */
	/* These get a struct read_walk. The second may be NULL. */
	struct guide guide;
	/* Asks for all that the sample may need, after a walk that did not get far. */
	void (*prefetch)(struct read_walk *walk);
};

/* For a key that itself tells a place from any other that had its address. */
#define LASTING_MARK 1

/* NULL if it is unknown. It is borrowed until the next one is asked for. @mark may be 0. */
const struct place *read_walk_find(struct read_walk *walk, const struct place_key *key,
				   uint64_t address, uint64_t mark);

/* Asks about a place that has never been asked about. */
void read_walk_prefetch(struct read_walk *walk, const struct place_key *key, uint64_t address);

/* Has @frame named by @place. False if the sample has no room for more frames. */
bool read_walk_name(struct read_walk *walk, const struct place *place, struct unwound_frame *frame);
