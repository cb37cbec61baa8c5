/* The unprivileged process. It drains the rings, unwinds, keeps the history and answers clients. */
#pragma once

#include "pipeline/pipeline.h"
#include "profd/worker/doorbells.h"
#include "profd/worker/governor.h"
#include "profd/worker/heap_watch.h"
#include "profd/worker/history_writer.h"
#include "profd/worker/pressure_watch.h"
#include "profd/worker/server/server.h"
#include "profd/worker/shortfall.h"
#include "profd/worker/timers.h"

/* Its parts, as its loop and its status see them. */
struct worker {
	struct shared_state *shared;
	struct sampler_control *control;
	struct settings settings;
	struct host *host;
	struct rings *rings;
	struct doorbells doorbells;
	struct pipeline *pipeline;
	struct timers timers;
	struct governor governor;
	struct history_writer writer;
	struct catch_up catch_up;
	struct server server;
	struct heap_watch heap_watch;
	struct pressure_watch pressure_watch;
	struct shortfall shortfall;
	int cgroup_usage_fd;
	int64_t now_ns;	    /* CLOCK_BOOTTIME of the latest drain */
	int64_t stopped_ns; /* or 0 */
	uint64_t n_events;
	uint64_t n_ticks_read, n_others_read;
};

/* @shared_fd holds a struct shared_state. It does not return. */
_Noreturn int worker_main(int shared_fd);
