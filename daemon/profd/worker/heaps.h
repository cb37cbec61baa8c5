/*
 * The sampled allocations that each process holds. They become heap-live samples in snapshots (see
 * profile/levels.h): soon after a change, at intervals, and when the process ends.
 */
#pragma once

#include "profd/worker/held.h"

struct heap;

struct heaps {
	struct outlet *outlet;
	uint64_t max_bytes;
	struct heap *by_pid;
	uint64_t n_blocks;
};

struct allocation {
	uint32_t pid;
	uint32_t program; /* a hash of the process's start and of its count of execs */
	uint32_t slot;
	uint64_t weight;
};

void heaps_allocate(struct heaps *heaps, const struct allocation *allocation, struct origin origin,
		    int64_t time_ns);
void heaps_release(struct heaps *heaps, uint32_t pid, uint32_t slot, int64_t time_ns);

/* That of the block which was allocated at @time_ns, or NULL once it has been freed. */
struct origin *heaps_find_origin(const struct heaps *heaps, uint32_t pid, uint32_t slot,
				 int64_t time_ns);

/* The main thread has exited. Others may go on. */
void heaps_exit(struct heaps *heaps, uint32_t pid, int64_t time_ns);

/* Another program has the pid now, by an exec or a fork. */
void heaps_replace(struct heaps *heaps, uint32_t pid, int64_t time_ns);

/* Takes the snapshots that are due, or with @is_asked those of every change up to @now_ns. */
void heaps_flush(struct heaps *heaps, int64_t now_ns, bool is_asked);

void heaps_move(struct heaps *heaps, struct importer *importer);
