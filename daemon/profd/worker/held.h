/* What the worker keeps of a sample whose story goes on: a wait's, or an allocation's. */
#pragma once

#include "profd/worker/live.h"
#include "profile/import.h"

enum {
	ITEM_OVERHEAD_BYTES = 24 /* malloc's header, and a part of a hash table's buckets */
};

/* Ids in the live table. */
struct origin {
	uint32_t stack;
	uint32_t labels;
};

/* Gives @origin the ids of the next live table. If memory runs out, only its weight is left. */
static inline void origin_move(struct origin *origin, struct importer *importer)
{
	int stack = import_stack(importer, origin->stack);
	int labels = import_labels(importer, importer->source->labels.items[origin->labels]);
	*origin = (struct origin){ MAX(stack, 0), MAX(labels, 0) };
}

/* Where their samples go. Times are of CLOCK_BOOTTIME up to here. */
struct outlet {
	struct live *live;
	int64_t wall_offset_ns;
	uint64_t n_dropped; /* for want of memory or of room in a table */
};

/* Any negative id in @sample must have been checked. */
static inline void outlet_add(struct outlet *outlet, int event, struct profile_sample sample)
{
	sample.event = event;
	sample.time_ns = MAX(sample.time_ns + outlet->wall_offset_ns, 0);
	outlet->n_dropped += event < 0 || live_add_sample(outlet->live, &sample) < 0;
}
