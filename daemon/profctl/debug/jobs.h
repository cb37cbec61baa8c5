/* Reads each file's DWARF in a confined child of its own, so that a bad one spoils no other. */
#pragma once

#include "debuginfo/debug_batch.h"

/* Runs several at a time. */
debug_runner debug_jobs_run;
