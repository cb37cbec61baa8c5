/* Hands the live table to the history, with the spans in which we sampled, and has it written. */
#pragma once

#include "base/job_pool.h"
#include "profd/link.h"
#include "profd/worker/live.h"
#include "store/history.h"

struct archive {
	struct job write_job;
	struct job_pool *writer;
	struct history *history;
	struct live live;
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

/* @archive is zeroed. It logs why it fails. */
int archive_open(struct archive *archive, struct shared_state *shared, int notify_fd);
void archive_configure(struct archive *archive, const struct settings *settings);

/*
 * To be called after each drain. It takes and writes when that is due. The first call counts what
 * the worker before left unwritten as lost.
 */
void archive_advance(struct archive *archive, const struct moment *now);

/* Makes every sample so far visible to queries. */
void archive_take(struct archive *archive);

/* Writes everything. A query may still be running. */
int archive_finish(struct archive *archive);
