/* A process that runs code of its own making: its files of names, and when to read them again. */
#pragma once

#include "runtime/compiler.h"
#include "runtime/jit/jit_source.h"

/* What all of them share. */
struct jit_context {
	const struct compiler_context *pipeline;
	uint64_t map_bytes; /* of all the maps */
	size_t n_watched;
};

static inline uint64_t jit_max_map_bytes(const struct jit_context *context)
{
	return context->pipeline->max_bytes / 3 * 2;
}

/* A job's copy of what it needs of the process. */
struct jit_search {
	int64_t started_ns;
	bool seeks_files; /* those that have not been found */
	struct lineage lineage;
	uint32_t own_pid, pid_namespace;
	uid_t uid;
	struct jit_writer writer;
	struct reported_mapping dump;
};

struct jit_process {
	struct job job;
	struct jit_context *context;
	struct process *process;
	int64_t added_ns;
	int64_t sampled_ns;	      /* of its latest sample, or 0 */
	struct reported_mapping dump; /* with no path unless it has mapped a jitdump */
	struct jit_source sources[N_JIT_FORMATS];

	bool is_reading;
	struct jit_search search;
	int64_t known_ns; /* all that was written before this has been read */
	int64_t next_look_ns, next_search_ns, search_pause_ns;

	struct wait_list unread;    /* samples from after @known_ns */
	struct wait_list unwritten; /* earlier ones that lack a name, or may get a better one */
	bool has_news;		    /* for those */
	int64_t patient_until_ns;   /* later samples wait only for what is already written */
	int64_t settled_ns;	    /* and earlier ones than this have had their last look */
	bool is_leaving;	    /* so nothing may wait */

	bool is_active;
	struct jit_process *prev, *next;
	struct jit_process *prev_active, *next_active;
};

struct jit_process *jit_process_new(struct jit_context *context, struct process *process);

static inline bool jit_process_is_at_rest(const struct jit_process *jit)
{
	return !jit->is_reading && wait_list_is_empty(&jit->unread) &&
	       wait_list_is_empty(&jit->unwritten);
}

/* It must be at rest. */
void jit_process_free(struct jit_process *jit);

/* As a compiler's name(). With a NULL @jit, there was no room for it. */
int jit_process_name(struct jit_process *jit, struct live_table *live, struct code_query *query);

/* Finds out what its files say now, if that is due, and a sample waits or it @is_watched. */
void jit_process_advance(struct jit_process *jit, bool is_watched);

/* They are read afresh when needed. Not while it is reading. */
void jit_process_drop_names(struct jit_process *jit);

/* Halves its names. */
void jit_process_shrink(struct jit_process *jit);
