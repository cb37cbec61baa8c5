/*
 * Work that may block, done off the draining thread: asking the monitor for a descriptor, and
 * reading what it leads to.
 */
#pragma once

#include "base/job_pool.h"
#include "profd/link.h"

struct errands;

/* The eventfd @notify_fd is raised when a job is ready to finish. */
struct errands *errands_new(struct shared_state *shared, int notify_fd);

/* A job that reads a file. A file system may stall. */
void errands_submit_for_file(struct errands *errands, struct job *job);

/* A job that reads about processes. One of them may be stuck with its mappings locked. */
void errands_submit(struct errands *errands, struct job *job);

struct job *errands_collect(struct errands *errands);

/* Whether parsing one file has taken a minute of CPU time, and so will never end. */
bool errands_have_runaway(struct errands *errands);

/* The rest is for the jobs' threads. This returns a descriptor or a negative errno. */
int errands_ask(struct errands *errands, const struct request *request);

/*
 * Notes, for the monitor to see after a crash, that this thread parses the file @tag. Returns where
 * to write 0 when it is done, or NULL if the file has crashed a worker before.
 */
volatile uint64_t *errands_begin_parsing(struct errands *errands, uint64_t tag);
