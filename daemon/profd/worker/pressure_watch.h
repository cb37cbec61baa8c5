/* When the cgroups are read, on a thread of its own, and the time that a reading is given. */
#pragma once

#include "pipeline/pipeline.h"
#include "pressure/pressure.h"
#include "profd/link.h"

/* Times are CLOCK_BOOTTIME. */
struct pressure_watch {
	struct job job;
	struct job_pool *pool;
	struct pressure *pressure; /* NULL if no measure is on */
	bool is_hidden;		   /* as pressure_is_hidden() */
	struct pipeline *pipeline;
	struct profile *reading; /* the job's, while it runs */
	int64_t began_ns;	 /* the latest reading */
	int64_t sample_ns;	 /* the time that its samples get */
	int64_t done_ns;	 /* when the latest one that is in the live table began */
	int64_t regular_ns;	 /* when the next is due */
	int64_t question_ns;	 /* when a question may have the next */
	int64_t due_ns;		 /* when it next wants a turn, or INT64_MAX */
};

/* @watch is zeroed. A recording has no measures. Returns 0 or -ENOMEM. */
int pressure_watch_open(struct pressure_watch *watch, const struct worker_setup *setup,
			int notify_fd);

/* As bits. */
uint32_t pressure_watch_measures(const struct pressure_watch *watch);

/*
 * To be called after each drain. Hands a finished reading to @pipeline, and begins one if it is
 * due, or if the measures were asked for at @asked_ns, which may be 0.
 */
void pressure_watch_advance(struct pressure_watch *watch, struct pipeline *pipeline, int64_t now_ns,
			    int64_t wall_ns, int64_t asked_ns);

/* Whether the live table has the measures up to @asked_ns, or they are no longer worth the wait. */
bool pressure_watch_has_settled(const struct pressure_watch *watch, int64_t asked_ns,
				int64_t now_ns);
