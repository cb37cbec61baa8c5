/*
 * Looks up many addresses of a profile, with one job for each file. Any user can choose the bytes
 * of a debug file, so the program says how jobs are run: profctl gives each a confined child.
 */
#pragma once

#include "base/error.h"
#include "debuginfo/debug_files.h"
#include "profile/profile.h"

enum debug_job_state {
	JOB_PENDING,
	JOB_ANSWERED,
	JOB_MISSING, /* a file was not found */
	JOB_FAILED,  /* and a note says so */
};

struct debug_job {
	struct debug_request request;
	uint32_t file; /* of the profile */
	enum debug_job_state state;
	struct source_map map;		  /* once answered */
	char missing[BUILD_ID_TEXT_SIZE]; /* the identity of that file, even if @map has a part */
};

struct debug_options;

/* Runs those of @jobs that are pending, by read_debug_files(). Returns 0 or -ENOMEM. */
typedef int debug_runner(struct debug_job *jobs, size_t n, const struct debug_options *options,
			 struct notes *notes);

struct debug_options {
	debug_runner *run;	   /* without one, no debug file is read */
	int64_t download_limit_ns; /* for all downloads together; 0 for the runner's default */
	bool hides_downloads;	   /* they leave notes, and draw no progress */
};

struct debug_lookup {
	uint64_t address;
	uint64_t turn; /* of the file: the lowest goes first, in case time runs out */
	uint32_t file;
	uint32_t pid; /* as in a request */
	uint32_t frame;
	uint32_t job, place; /* of the answer, once the batch has run */
};

/* Zeroed, it is empty. The caller adds the lookups. */
struct debug_batch {
	bool is_for_names; /* as in a request */
	ARRAY(struct debug_lookup) lookups;
	ARRAY(uint64_t) addresses;
	ARRAY(struct debug_job) jobs;
};

/* Sorts the lookups by job. The requests borrow the strings of @profile. Returns 0 or -ENOMEM. */
int debug_batch_run(struct debug_batch *batch, const struct profile *profile,
		    const struct debug_options *options, struct notes *notes);

/* The answered job for a file of the profile, or NULL. */
const struct debug_job *debug_batch_find(const struct debug_batch *batch, uint32_t file);

void debug_batch_release(struct debug_batch *batch);
