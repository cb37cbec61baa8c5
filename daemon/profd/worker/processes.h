/* Feeds the process table: from the kernel's side band, and from /proc where that is not enough. */
#pragma once

#include <linux/perf_event.h>

#include "abi/record.h"
#include "profd/worker/files.h"
#include "profd/worker/jit_names.h"
#include "profd/worker/listings.h"

/* PERF_RECORD_MMAP2, as linux/perf_event.h lays it out. */
struct mmap_event {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t start, size, file_offset;
	uint32_t major, minor;
	uint64_t inode, generation;
	uint32_t protection, flags;
	char path[];
};

/* The caller sets the fields before the table, and then calls processes_start(). */
struct processes {
	struct errands *errands;
	struct files *files;
	struct jit_names *jit_names;
	uint32_t only_pid;
	uint8_t *known_pids; /* the BPF program's */
	void (*on_progress)(void *context, const void *listing);
	void *context;
	struct process_table *table;
	struct listings listings;
};

/* Reads the processes that already run, in the background. */
int processes_start(struct processes *processes);

/* Of the table, and of the listings that are on their way to it. */
void processes_set_limit(struct processes *processes, uint64_t max_bytes);

/* The process that @record is of, or NULL. */
struct process *processes_identify(struct processes *processes, const struct sample_record *record);

/* Applies a mapping, an exec, a fork or an exit. */
void processes_apply(struct processes *processes, const struct perf_event_header *event,
		     int64_t time_ns);

/* Whether @event is of a process that no census, sample, note or fork has shown to be in scope. */
bool processes_is_outsiders(const struct processes *processes,
			    const struct perf_event_header *event);

enum process_change {
	PROCESS_UNCHANGED,
	PROCESS_EXITED,	  /* or at least its main thread */
	PROCESS_REPLACED, /* another program has its pid, by an exec or a fork */
};

/* What an event for processes_apply() does to the process *@ret_pid. */
enum process_change process_change_of(const struct perf_event_header *event, uint32_t *ret_pid);

bool process_is_running(uint32_t pid);
