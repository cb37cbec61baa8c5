/* Reads each file's DWARF in a confined child of its own, so that a bad one spoils no other. */
#pragma once

#include "debuginfo/debug_files.h"

enum job_state {
	JOB_PENDING,
	JOB_ANSWERED,
	JOB_MISSING, /* a file was not found */
	JOB_FAILED,  /* and the user was told */
};

struct debug_job {
	struct debug_request request;
	enum job_state state;
	struct source_map map;		  /* once answered */
	char missing[BUILD_ID_TEXT_SIZE]; /* the identity of that file */
};

/* Runs those that are pending, several at a time. Returns 0 or -ENOMEM. */
int debug_jobs_run(struct debug_job *jobs, size_t n);
void debug_job_release(struct debug_job *job);
