/* The pipeline's host: the threads of its jobs, the kernel's clocks, and the monitor's files. */
#pragma once

#include "profd/link.h"

/* The eventfd @notify_fd is raised when a job is ready to finish. */
struct host *jobs_new(struct shared_state *shared, int notify_fd);

/* Those that have run, for jobs_finish(). They must be finished before the next call. */
struct job *jobs_collect(struct host *host);

/* Whether parsing one file has taken a minute of CPU time, and so will never end. */
bool jobs_have_runaway(struct host *host);
