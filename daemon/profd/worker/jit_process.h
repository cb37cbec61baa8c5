/* A process that runs code of its own making: its files of names, and the samples that await them.
 */
#pragma once

#include "profd/worker/holding.h"
#include "profd/worker/jit_source.h"

/* What all of them share. Times are CLOCK_BOOTTIME. */
struct jit_context {
	struct errands *errands;
	struct live *live;
	struct totals *totals;
	void (*on_read)(void *context, const void *process); /* of one that is awaited */
	void *on_read_context;
	struct holding holding;
	uint64_t map_bytes, max_map_bytes; /* of all the maps */
	size_t n_watched;
	int64_t now_ns;
	int64_t settle_ns; /* as a process's own, below */
	bool has_overdue;
};

struct held_sample {
	struct profile_sample sample;
	int64_t taken_ns;
	enum unwind_stop stop;
};

/* It has no padding, so that it can be compared by bytes. */
struct jit_life {
	uint32_t pid;
	uint32_t exec_count;
	uint64_t start_ns; /* as its samples say; 0 before the first */
};

/* What the monitor needs in order to find its files. */
struct jit_whereabouts {
	struct lineage lineage;
	uint32_t own_pid, pid_namespace;
	uid_t uid;
};

struct jit_process {
	struct job job;
	struct jit_context *context;
	struct jit_life life;
	struct jit_whereabouts whereabouts;
	int64_t born_ns, monotonic_offset_ns;
	int64_t added_ns, sampled_ns, exited_ns; /* of the drains that showed these */
	int64_t taken_ns;			 /* of its latest sample */
	bool is_replaced;			 /* another process has its pid */
	bool is_awaited;			 /* by samples that it cannot hold */
	bool is_active;
	struct reported_mapping dump; /* with no path unless it has mapped a jitdump */
	struct jit_source sources[N_JIT_FORMATS];

	/* The errand's, with each source's file. */
	bool is_reading;
	bool is_searching; /* for the files that have not been found */
	struct jit_whereabouts asked;
	struct jit_writer writer;
	struct reported_mapping asked_dump;
	int64_t reading_ns;

	int64_t known_ns; /* all that was written before this has been read */
	int64_t next_look_ns, next_search_ns, search_pause_ns;

	int64_t patient_until_ns; /* later samples wait only for what is already written */
	int64_t settle_ns;	  /* earlier samples are to be named after one more look, */
	int64_t settled_ns;	  /* and for those before this, that look is done */
	ARRAY(struct held_sample) held;
	size_t n_tried; /* so many of the first lacked names even though the files were read */

	struct jit_process *prev, *next;
	struct jit_process *prev_active, *next_active;
	UT_hash_handle by_pid, by_life;
};

struct jit_process *jit_process_new(struct jit_context *context, uint32_t pid);

static inline bool jit_process_is_at_rest(const struct jit_process *process)
{
	return !process->is_reading && !process->is_awaited && !process->held.n;
}

/* It must be at rest. */
void jit_process_free(struct jit_process *process);

void jit_process_see_exit(struct jit_process *process);

/* Names the stack of @held's sample, or holds it and returns 1. */
int jit_process_add_sample(struct jit_process *process, struct held_sample *held, bool may_hold);

/* Starts an errand to find out what its files say now, if one is due. */
void jit_process_look(struct jit_process *process);

/* Whether its samples wait only for a look. */
bool jit_process_is_settling(const struct jit_process *process);

/* Lets go of the samples from before @time_ns, named or not. */
void jit_process_give_up(struct jit_process *process, int64_t time_ns);

/* They are read afresh when needed. Not while it is reading. */
void jit_process_drop_names(struct jit_process *process);

/* Halves its names. */
void jit_process_shrink(struct jit_process *process);

size_t jit_process_map_bytes(const struct jit_process *process);
