/*
 * Reads /proc/PID/maps in the background, within a limit on memory. Several are read at once, each
 * with a small part of it. One that outgrows its part is read again, alone, with all the rest.
 */
#pragma once

#include <semaphore.h>

#include "profd/worker/errands.h"

struct listings {
	struct errands *errands;
	struct process_table *table;
	struct mapping (*adopt)(void *context, const struct reported_mapping *mapping,
				const struct lineage *lineage);
	void (*on_done)(void *context, const struct listing *listing);
	void *context;

	_Atomic size_t max_bytes;
	sem_t small_parts;
	struct job *large; /* those that wait their turn */
	size_t n_large;
	uint64_t n_large_begun;
};

/* The caller sets the fields up to the context first. */
void listings_init(struct listings *listings);

/* Takes a reference to @listing, and finishes it in any case. */
void listings_request(struct listings *listings, const struct lineage *lineage,
		      struct listing *listing);

/* errands_ask(), for text. NULL if it fails. */
FILE *ask_for_stream(struct errands *errands, const struct request *request);
