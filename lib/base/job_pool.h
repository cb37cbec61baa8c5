/*
 * Threads for work that may block. Jobs of one lane run one at a time and in order, so a stalled
 * file system holds up one thread and no more. One thread owns the pool and makes every call.
 */
#pragma once

#include "base/macro.h"

struct job {
	void (*run)(struct job *job);	 /* on a thread of the pool */
	void (*finish)(struct job *job); /* on the owner's thread; it may free the job */
	uint64_t lane;
	struct job *prev, *next;
};

struct job_pool;

/*
 * Threads start as they are needed. No job starts while @max_uncollected have started and are not
 * yet collected. The eventfd @notify_fd is raised whenever a job has run.
 */
struct job_pool *job_pool_new(unsigned max_threads, size_t max_uncollected, int notify_fd);

/* Waits for every job, and finishes it. */
void job_pool_free(struct job_pool *pool);

void job_pool_submit(struct job_pool *pool, struct job *job);

/* The jobs that have run, as a list for jobs_finish(). */
struct job *job_pool_collect(struct job_pool *pool);
void jobs_finish(struct job *jobs);
