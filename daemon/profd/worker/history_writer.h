/* Hands the live table to the history, with the spans in which we sampled, and has it written. */
#pragma once

#include "base/job_pool.h"
#include "profd/link.h"
#include "store/history.h"

struct history_writer {
	struct job write_job;
	struct job_pool *pool;
	struct history *history;
	struct shared_state *shared;
	char *events; /* for a span */
	struct moment span_start, last;
	struct moment being_written;
	size_t taken_size;     /* of the live table after the last take */
	uint64_t n_dropped;    /* by this worker's history */
	int64_t next_write_ns; /* CLOCK_MONOTONIC */
	bool is_writing;
	int write_error, reported_error;
};

/* @writer is zeroed. It logs why it fails. */
int history_writer_open(struct history_writer *writer, struct shared_state *shared,
			uint32_t measures_on, int notify_fd);
void history_writer_configure(struct history_writer *writer, const struct settings *settings);

/*
 * To be called after each drain. Returns whether a take and a write are due. The first call counts
 * what the worker before left unwritten as lost.
 */
bool history_writer_advance(struct history_writer *writer, struct profile *live,
			    const struct moment *now);

/*
 * Makes every sample of @live visible to queries. If that ends a segment, as the last take does, it
 * returns the empty profile that must take the place of @live.
 */
struct profile *history_writer_take(struct history_writer *writer, struct profile *live,
				    bool is_last);

/* Has what was taken written, in the background. */
void history_writer_write(struct history_writer *writer);

/* Writes it, and waits. A query may still be running. */
int history_writer_finish(struct history_writer *writer);
