/*
 * Reads /proc/PID/maps in the background, within a limit on memory. Several are read at once, each
 * with a small part of it. One that outgrows its part is read again, alone, with all the rest.
 */
#pragma once

#include "proc/host.h"

/* Zeroed but for the fields up to the limit, it is ready. */
struct listings {
	struct host *host;
	struct process_table *table;
	struct mapping (*adopt)(void *context, struct process *process,
				const struct reported_mapping *mapping);
	void *context;
	size_t max_bytes;

	struct job *large; /* those that wait their turn */
	size_t n_large;
	uint64_t n_large_begun;
};

/* Takes a reference to @listing, and finishes it in any case. */
void listings_request(struct listings *listings, const struct lineage *lineage,
		      struct listing *listing);
