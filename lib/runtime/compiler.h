/*
 * The naming of code that is in no file. Each runtime that compiles is asked in the order of the
 * table, and may have a sample wait while it finds out. It decides what is worth waiting for, but
 * not for how long. Times are CLOCK_BOOTTIME.
 */
#pragma once

#include "abi/record.h"
#include "proc/host.h"
#include "profile/live_table.h"

/* What a sample can wait for. */
enum patience {
	WAITS_FOR_FILES = 1 << 0,   /* and whatever else unwinding needs */
	WAITS_FOR_READING = 1 << 1, /* of the names that are there */
	WAITS_FOR_WRITING = 1 << 2, /* of names, which may come only at the process's exit */
};

/* The pipeline's, which keeps it up to date. */
struct compiler_context {
	struct host *host;
	struct live_table *live;
	struct sampler_control *control;
	bool is_recording;
	bool is_native_only;
	uint64_t max_bytes;
	int64_t now_ns;
	int64_t hurry_ns; /* earlier samples are to wait for one more reading at most */
};

struct compiled_frame {
	uint64_t address;
	enum frame_method method;
	enum frame_gap gap; /* why its runtime has not named it, if it is known to have one */
};

struct code_query {
	struct process *process;
	int64_t time_ns;
	unsigned patience; /* enum patience */
	struct compiled_frame frame;
	uint32_t *ids;	/* for the answer: frames of the live table, innermost first */
	size_t max_ids; /* at least 1 */
	struct wait_list *awaited;
};

struct compiler_status {
	uint64_t bytes;
	int64_t deadline_ns; /* when it wants to advance again, or INT64_MAX */
};

/* Only advance(), and the ends of its jobs, may wake a wait list. */
struct compiler {
	/* Returns its state, or NULL. @slot of each process's compilers is its own. */
	void *(*open)(const struct compiler_context *context, size_t slot);
	/* @is_new unless the mapping is from a listing. */
	void (*see_mapping)(void *state, struct process *process,
			    const struct reported_mapping *mapping, bool is_new);
	/*
	 * Returns the number of ids, 0 if the code is not its own, or -EAGAIN with @awaited set. It
	 * may be NULL.
	 */
	int (*name)(void *state, struct code_query *query);
	/* After each drain. */
	struct compiler_status (*advance)(void *state);
	/* Every few seconds: lets go of processes that have gone, or have long been idle. */
	void (*expire)(void *state);
};

/* All those of the table, as one. Zeroed but for the context, it can be opened. */
struct compilers {
	struct compiler_context context;
	size_t n;
	struct {
		const struct compiler *hooks;
		void *state;
	} items[MAX_COMPILERS];
};

int compilers_open(struct compilers *compilers);
/* The state of one of them. */
void *compilers_find(const struct compilers *compilers, const struct compiler *hooks);
void compilers_see_mapping(struct compilers *compilers, struct process *process,
			   const struct reported_mapping *mapping, bool is_new);
int compilers_name(struct compilers *compilers, struct code_query *query);
struct compiler_status compilers_advance(struct compilers *compilers);
void compilers_expire(struct compilers *compilers);
