/*
 * The sampled allocations that each process holds. They become heap-live samples in snapshots (see
 * profile/levels.h): soon after a change, at intervals, and when the process ends.
 */
#pragma once

#include "abi/record.h"
#include "proc/process_table.h"
#include "profile/live_table.h"

struct heaps {
	struct live_table *live;
	uint64_t max_bytes;
	struct heap *all;
	uint64_t n_heaps, n_allocations;
	uint64_t n_dropped; /* for want of memory or of room in a table */
};

/* The bytes that a sampled allocation stands for. */
uint64_t allocation_weight(const struct sample_cause *cause);

/* In each of these, @process may be NULL. */
void heaps_allocate(struct heaps *heaps, struct process *process, const struct sample_cause *cause,
		    struct stack_and_labels where, int64_t time_ns);
void heaps_free(struct heaps *heaps, struct process *process, uint32_t slot, int64_t time_ns);

/* The main thread has exited. Others may go on. */
void heaps_exit(struct heaps *heaps, struct process *process, int64_t time_ns);

/* That of the allocation which was made at @time_ns, or NULL once it has been freed. */
struct stack_and_labels *heaps_find_stack(const struct process *process, uint32_t slot,
					  int64_t time_ns);

/* Takes the snapshots that are due, or with @is_asked those of every change up to @now_ns. */
void heaps_flush(struct heaps *heaps, int64_t now_ns, bool is_asked);

void heaps_move(struct heaps *heaps, struct importer *importer);
