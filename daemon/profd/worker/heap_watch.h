/* Watches who loads the heap library, so that a heap with no samples has its true cause told. */
#pragma once

#include "profd/link.h"
#include "ring/side_band.h"

struct heap_watch {
	const struct worker_setup *setup;
	bool was_loaded;
	char complaint[1024]; /* of the first process that has a copy with no probes, or "" */
};

void heap_watch_init(struct heap_watch *watch, const struct worker_setup *setup);

/* Takes any event of the side band. It logs the first copy. */
void heap_watch_see(struct heap_watch *watch, const struct side_event *event);

/* A sentence of ASCII for the status, or NULL. */
const char *heap_watch_warning(const struct heap_watch *watch, const struct totals *totals);
