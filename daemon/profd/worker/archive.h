/* Hands the live table to the history, with the spans in which we sampled, and has it written. */
#pragma once

#include "base/job_pool.h"
#include "profd/settings.h"
#include "profd/worker/live.h"
#include "store/history.h"

/* A moment, with the running totals up to it. */
struct moment {
	int64_t wall_ns;
	int64_t monotonic_ns;
	uint64_t kept, idle, lost;
};

struct archive {
	struct job write_job;
	struct job_pool *writer;
	struct history *history;
	struct live live;
	uint32_t n_cpus;
	struct moment span_start, last;
	int64_t next_write_ns; /* CLOCK_MONOTONIC */
	bool is_writing;
	int write_error, reported_error;
};

/* @archive is zeroed. It logs why it fails. */
int archive_open(struct archive *archive, const struct settings *settings, uint32_t n_cpus,
		 int notify_fd);
void archive_configure(struct archive *archive, const struct settings *settings);

/* To be called after each drain. It takes and writes when that is due. */
void archive_advance(struct archive *archive, const struct moment *now);

/* Makes every sample so far visible to queries. */
void archive_take(struct archive *archive);

/* Writes everything. A query may still be running. */
int archive_finish(struct archive *archive);
