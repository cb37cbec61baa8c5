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
	struct holding holding;
	uint64_t max_bytes; /* of all the maps */
	int64_t now_ns;
	int64_t settle_ns; /* as a process's own, below */
	bool has_grown;
	bool has_overdue;
};

struct held_sample {
	struct profile_sample sample;
	int64_t taken_ns;
	enum unwind_stop stop;
};

struct jit_process {
	struct job job;
	struct jit_context *context;
	uint32_t pid;
	uint64_t start_ns, exec_count; /* as its samples say; 0 before the first */
	int64_t born_ns, sampled_ns, exited_ns;
	bool is_replaced;	/* another process has its pid */
	struct request request; /* with the path of its jitdump, if it has one */
	struct jit_source sources[N_JIT_FORMATS];

	/* The errand's, with each source's file. */
	bool is_reading;
	bool may_open;
	struct request asked;
	int64_t reading_ns;

	int64_t known_ns; /* all that was written before this has been read */
	int64_t next_look_ns, next_open_ns, open_pause_ns;

	int64_t patient_until_ns; /* later samples wait only for what is already written */
	int64_t settle_ns;	  /* earlier samples are to be named after one more look, */
	int64_t settled_ns;	  /* and for those before this, that look is done */
	ARRAY(struct held_sample) held;
	size_t n_tried; /* so many of the first lacked names even though the files were read */

	struct jit_process *prev, *next;
	UT_hash_handle hh;
};

/* Release it with jit_process_drop_names() and free(), once it is not reading and holds nothing. */
struct jit_process *jit_process_new(struct jit_context *context, uint32_t pid);

/* Names the stack of @held's sample, or holds it and returns 1. */
int jit_process_add_sample(struct jit_process *process, struct held_sample *held, bool may_hold);

/* Finds out what its files say now: at once if they are as they were, or else by an errand. */
void jit_process_look(struct jit_process *process);

/* Whether its samples wait only for a look. */
bool jit_process_is_settling(const struct jit_process *process);

/* Lets go of the samples from before @time_ns, named or not. */
void jit_process_give_up(struct jit_process *process, int64_t time_ns);

/* Closes its files too. They are read afresh when needed. Not while it is reading. */
void jit_process_drop_names(struct jit_process *process);

size_t jit_process_bytes(const struct jit_process *process);
