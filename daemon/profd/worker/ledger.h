/*
 * Waits and allocations begin with a sample and end with a note. A sample may have to wait for a
 * file before it has a stack, so what follows it waits too, and all is entered in order of time.
 */
#pragma once

#include <linux/perf_event.h>

#include "profd/worker/heaps.h"
#include "profd/worker/waits.h"

struct entry;

struct ledger {
	struct outlet outlet;
	struct waits waits;
	struct heaps heaps;
	struct entry *queue;
	size_t n_queued, max_queued;
	int64_t now_ns; /* up to when the rings were drained */
	uint64_t n_lost_notes;
};

/* @ledger is zeroed. */
void ledger_init(struct ledger *ledger, struct live *live, struct sampler_control *control);
void ledger_set_limit(struct ledger *ledger, uint64_t max_bytes);

/* Keeps the place of a sample, until ledger_fill(). NULL if there is no room. */
struct entry *ledger_reserve(struct ledger *ledger, const struct sample_record *record, int cpu,
			     bool is_wait);

/* With a NULL @origin, the sample was lost. */
void ledger_fill(struct ledger *ledger, struct entry *entry, const struct origin *origin);

/* That of a sample which has been entered, for as long as its wait or its block lasts. */
struct origin *ledger_find_origin(const struct ledger *ledger, const struct sample_record *record,
				  bool is_wait);

void ledger_add_note(struct ledger *ledger, const struct note_record *note);
void ledger_add_event(struct ledger *ledger, const struct perf_event_header *event,
		      int64_t time_ns);

/* To be called after each drain, with the number of notes that found their ring full before it. */
void ledger_advance(struct ledger *ledger, int64_t now_ns, uint64_t n_lost_notes);

/* Adds the heaps' snapshots that are due. */
void ledger_do_upkeep(struct ledger *ledger);

/* The bytes that a sampled allocation stands for. */
uint64_t allocation_weight(const struct sample_cause *cause);
