/*
 * Waits and allocations begin with a sample and end with a note. A sample may be pending for a
 * while before it has a stack, so what follows it is queued too, and all is entered in order of
 * time.
 */
#pragma once

#include "interval/heaps.h"
#include "interval/looks.h"
#include "interval/waits.h"

enum interval_kind {
	INTERVAL_NONE,
	INTERVAL_WAIT,
	INTERVAL_LOOK, /* a wait that looks follow */
	INTERVAL_ALLOCATION,
};

struct interval_counts {
	uint64_t n_waits, n_allocations; /* that go on */
	uint64_t n_dropped;		 /* for want of memory or of room in a table */
	uint64_t n_lost_ends;
	uint64_t n_dropped_looks; /* weights, which are not among the samples that are lost */
};

/* The sample that begins one. */
struct interval_start {
	struct sample_cause cause;
	int64_t time_ns;
	struct process *process; /* or NULL */
	uint16_t cpu;
	uint8_t kind; /* enum interval_kind */
};

struct intervals {
	struct wait_samples wait_samples;
	struct waits waits;
	struct looks looks;
	struct heaps heaps;
	struct interval_entry *queue;
	size_t n_queued, max_queued; /* the owner keeps to that, by filling in its places */
	int64_t now_ns;		     /* up to when the rings were drained */
	uint64_t n_lost_notes;
};

void intervals_init(struct intervals *intervals, struct live_table *live,
		    struct sampler_control *control);

void intervals_set_limit(struct intervals *intervals, uint64_t max_bytes);

/* Keeps the place of a sample, until intervals_fill(). NULL if memory has run out. */
struct interval_entry *intervals_reserve(struct intervals *intervals,
					 const struct interval_start *start);

/* With a NULL @where, the sample was lost. */
void intervals_fill(struct intervals *intervals, struct interval_entry *entry,
		    const struct stack_and_labels *where);

/* That of a sample which has been filled in, for as long as its wait or its allocation lasts. */
struct stack_and_labels *intervals_find_stack(const struct intervals *intervals,
					      const struct interval_start *start);

/* @process is the one that has freed something, or NULL. */
void intervals_add_note(struct intervals *intervals, const struct note_record *note,
			struct process *process);
void intervals_add_exit(struct intervals *intervals, struct process *process, int64_t time_ns);

/* To be called after each drain, with the number of notes that found their ring full before it. */
void intervals_advance(struct intervals *intervals, int64_t now_ns, uint64_t n_lost_notes);

/* Adds the snapshots and sums that are due, or with @is_asked the traced waits and all heaps. */
void intervals_flush(struct intervals *intervals, bool is_asked);

/* Before the live table is replaced by the importer's target. */
void intervals_move(struct intervals *intervals, struct importer *importer);

struct interval_counts intervals_count(const struct intervals *intervals);
