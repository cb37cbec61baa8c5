/*
 * The one queue of samples that cannot be finished yet, so that the draining never waits. A raw one
 * keeps its record and its mappings, and awaits a listing, a file or the kernel's names. An unwound
 * one keeps its frames, and awaits the names of compiled code. Only this module decides how long a
 * sample waits. At its deadline, or past the limit, it is finished with what there is.
 */
#pragma once

#include "pipeline/sample.h"

#define PENDING_DEADLINE_NS (10 * NS_PER_S)

struct pending_setup {
	struct live_table *live;
	struct intervals *intervals;
	struct frame_array *frames; /* to work in */
	bool is_recording;	    /* so that names are awaited beyond the deadline */
	/* It must not wake a wait list. */
	void (*attempt)(void *context, struct attempt *attempt);
	void *context;
};

struct pending *pending_new(const struct pending_setup *setup);

/* Makes the first attempt at a sample whose record has @size bytes, and keeps it if need be. */
void pending_add(struct pending *pending, struct sample *sample, const struct sample_record *record,
		 size_t size);

/* Gives up what is due, and what does not fit in @max_bytes from now on. */
void pending_advance(struct pending *pending, int64_t now_ns, uint64_t max_bytes);

/* Returns whether none from before @before_ns is left. With @force, none is. */
bool pending_settle(struct pending *pending, int64_t before_ns, bool force);

/* Gives up the samples that too much is queued behind, since to refuse an end would make a wait
 * endless. */
void pending_relieve_intervals(struct pending *pending);

/* Forgets the provisional samples whose intervals have ended. */
void pending_expire(struct pending *pending);

struct pending_status {
	uint64_t n_samples; /* that are neither kept nor lost */
	uint64_t bytes;
	bool needs_names; /* or unwound samples will soon be given up for want of room */
};

struct pending_status pending_status(const struct pending *pending);
