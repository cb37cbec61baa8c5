/*
 * The waits that looks have found. A sample gives a thread's stack, and each look that finds the
 * thread still there adds its weight. The weights of a long or an idle wait are summed for a while,
 * so that it costs the history little.
 */
#pragma once

#include "interval/wait_samples.h"

struct looked_wait;

struct looks {
	struct wait_samples *samples;
	struct sampler_control *control;
	uint64_t max_bytes;
	struct looked_wait *open;
	uint64_t n_dropped; /* weights, for want of memory or of their sample */
	bool has_forgotten; /* a wait that went on */
	int64_t recopied_ns;
};

/* It takes the place of the thread's earlier wait. */
void looks_begin(struct looks *looks, const struct sample_cause *cause,
		 struct stack_and_labels where);

void looks_see(struct looks *looks, const struct note_record *note);

/* NULL once the wait has been forgotten. */
struct stack_and_labels *looks_find_stack(const struct looks *looks,
					  const struct sample_cause *cause);

/* Adds the sums that are due at @now_ns, and forgets the waits that are seen no more. */
void looks_expire(struct looks *looks, int64_t now_ns);

/* Adds every sum. */
void looks_flush(struct looks *looks);

void looks_move(struct looks *looks, struct importer *importer);
