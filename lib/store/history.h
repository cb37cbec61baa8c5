/*
 * The daemon's history: what is not yet on disk, and the store behind it.
 *
 * Three kinds of thread share it. The one that drains the rings calls history_take(), which never
 * waits for the disk. One writer calls history_sync(). Any number call history_query(). The
 * history starts no thread and reads no clock but for a query's deadline.
 */
#pragma once

#include "profile/selector.h"

/* The store's name within the state directory. */
#define HISTORY_FILE "history.db"

struct history_limits {
	int64_t max_age_ns;
	uint64_t max_bytes;
	bool keep_everything;	  /* for a recording: no roll-up and no retention */
	uint64_t max_query_bytes; /* the memory to answer in; 0 for 512 MiB */
};

struct history_status {
	uint64_t bytes;	   /* on disk */
	int64_t oldest_ns; /* 0 when empty */
	int64_t last_write_ns;
	uint64_t unwritten_samples; /* waiting in memory */
	uint64_t dropped_samples;   /* never written, and so lost in the stored spans */
	int write_error;	    /* 0, or why the last write failed, as a negative errno */
	char set_aside[256];	    /* the new name of a store that was found damaged, or "" */
	bool was_salvaged;	    /* or else the new store began empty */
};

struct history;

/*
 * Opens or creates the store in @directory. -EPROTONOSUPPORT if its format is too new, -EBUSY if
 * another daemon has it. Neither a full disk nor damage is a failure: the next sync sets a damaged
 * store aside, and keeps what can be read of it.
 */
int history_open(const char *directory, const struct history_limits *limits, struct history **ret);

/* Does not sync. No other thread may be using @history. */
void history_close(struct history *history);
DEFINE_CLEANUP(struct history *, history_close)

void history_set_limits(struct history *history, const struct history_limits *limits);

/*
 * Moves the samples and spans out of @live, and copies what its other tables gained since the last
 * call. Queries see them at once. Those tables are shared by all the calls up to one with @last,
 * which ends the segment: the next call must bring a new profile. On failure @live is unchanged.
 *
 * A span should end where the clock steps. Of one longer than ten minutes, only the end is
 * believed.
 */
int history_take(struct history *history, struct profile *live, bool last);

/* Whether the segment that @live holds has reached its age or size, so that it should end. */
bool history_segment_full(struct history *history, const struct profile *live, int64_t now_ns);

/* Writes what was taken, then does a bounded amount of roll-up and retention. */
int history_sync(struct history *history, int64_t now_ns);

/*
 * What @selector passes, written or not, folded as far as it takes to work within max_query_bytes.
 * Damaged data is left out, and the losses say so. -EBADMSG if the store has to be salvaged first,
 * and -ETIME once CLOCK_MONOTONIC passes @deadline_ns.
 */
int history_query(struct history *history, const struct selector *selector, int64_t deadline_ns,
		  struct profile **ret);

/*
 * Likewise for a client, who gets @max_bytes as a share of max_query_bytes. It salvages a damaged
 * store first, however long that takes.
 */
int history_answer(struct history *history, const struct selector *selector, int64_t deadline_ns,
		   uint64_t max_bytes, struct profile **ret);
uint64_t history_max_query_bytes(struct history *history);

void history_get_status(struct history *history, struct history_status *ret);
