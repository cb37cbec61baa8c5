/* Downloads debug files from the servers in $DEBUGINFOD_URLS, through libdebuginfod's cache. */
#pragma once

#include "profctl/debug/jobs.h"

/*
 * Downloads what @jobs are missing, in their order, and runs them again. @limit_ns is for all
 * downloads together, or 0 for the default. Says on stderr how it goes. Returns 0 or -ENOMEM.
 */
int debuginfod_complete_jobs(struct debug_job *jobs, size_t n, int64_t limit_ns);
