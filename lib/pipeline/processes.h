/* Feeds the process table: from the kernel's side band, and from /proc where that is not enough. */
#pragma once

#include "binary/files.h"
#include "proc/listings.h"
#include "proc/run_census.h"
#include "ring/side_band.h"
#include "runtime/compiler.h"
#include "runtime/process_configs.h"

/* The caller sets the fields before the table, and then calls processes_start(). */
struct processes {
	struct host *host;
	struct files *files;
	struct compilers *compilers;
	struct sampler_control *control;
	struct process_table *table;
	struct listings listings;
	struct runs runs;
	struct run_census run_census;
};

/* Reads the processes that already run, in the background. */
int processes_start(struct processes *processes, uint64_t max_bytes);

/* Of the table, and of the listings that are on their way to it. */
void processes_set_limit(struct processes *processes, uint64_t max_bytes);

/* The process that @record is of, or NULL. */
struct process *processes_identify(struct processes *processes, const struct sample_record *record);

/* What that @process was running, or NULL. Borrowed until the next record. */
struct run *processes_find_run(struct processes *processes, struct process *process,
			       const struct sample_record *record);

/* Applies a mapping, an exec, a fork or an exit. */
void processes_apply(struct processes *processes, const struct side_event *event);
