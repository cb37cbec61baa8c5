/* The waits that are going on. Each becomes off-cpu samples as time passes, and when it ends. */
#pragma once

#include "interval/wait_samples.h"

#define RUNNABLE_NAME "[waiting for CPU]"

struct wait;

struct waits {
	struct wait_samples *samples;
	struct sampler_control *control;
	uint64_t max_bytes;
	struct wait *open;
	int64_t since_ns;
	uint64_t n_dropped; /* for want of memory or of room in a table */
};

/* Has the BPF program sample those that go on at @now_ns, from when they count. */
void waits_start(struct waits *waits, int64_t now_ns);

/* Has it sample them all again, which shows which are still going on. */
void waits_rescan(struct waits *waits, int64_t now_ns);

/*
 * The end of some wait was lost after @sure_ns. Each stops counting there, until its end or another
 * sample shows that it went on. One that shows neither is forgotten in time.
 */
void waits_doubt(struct waits *waits, int64_t sure_ns, int64_t now_ns);

void waits_begin(struct waits *waits, const struct sample_cause *cause, int64_t time_ns,
		 struct stack_and_labels where, int cpu);
void waits_end(struct waits *waits, const struct note_record *note);

/* NULL once the wait has ended. */
struct stack_and_labels *waits_find_stack(const struct waits *waits,
					  const struct sample_cause *cause);

/* Adds the time that each has waited up to @now_ns. */
void waits_flush(struct waits *waits, int64_t now_ns);

void waits_move(struct waits *waits, struct importer *importer);
size_t waits_count(const struct waits *waits);
