/* Reads each file's DWARF in a confined child of its own, so that a bad one spoils no other. */
#pragma once

#include "debuginfo/debug_batch.h"

/* Runs several at a time. */
debug_runner debug_jobs_run;

/* The same, and then downloads what they are missing from $DEBUGINFOD_URLS, in their order. */
debug_runner debuginfod_jobs_run;
