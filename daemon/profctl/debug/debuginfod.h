/* Downloads debug files from the servers in $DEBUGINFOD_URLS, through libdebuginfod's cache. */
#pragma once

#include "profctl/debug/jobs.h"

/* As debug_jobs_run(), and then downloads what the jobs are missing, in their order. */
debug_runner debuginfod_jobs_run;
