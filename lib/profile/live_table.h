/*
 * The live table: the profile that new samples go into. When the history ends a segment, an empty
 * one takes its place, and every id from before means nothing. So a cache keeps a memo in place of
 * an id, and whoever keeps an id itself must move it.
 */
#pragma once

#include "profile/import.h"

enum {
	N_MEMO_VARIANTS = 16,
	N_TRAILS = 256,
	MAX_TRAIL_DEPTH = 127,
};

/* A thread's last stack, from its root. Threads may share one: it is followed only while it fits.
 */
struct stack_trail {
	uint32_t depth;
	struct {
		uint32_t frame, node;
	} steps[MAX_TRAIL_DEPTH];
};

/* Zeroed but for the profile, it is ready. */
struct live_table {
	struct profile *profile;
	int64_t wall_offset_ns; /* CLOCK_REALTIME less CLOCK_BOOTTIME */
	uint32_t generation;
	struct stack_trail trails[N_TRAILS];
};

/* Remembers @id, for one @variant of whatever the cache is about. It is never 0. */
static inline uint64_t live_memo(const struct live_table *live, unsigned variant, uint32_t id)
{
	return (uint64_t)((live->generation + 1) * N_MEMO_VARIANTS + variant) << 32 | id;
}

/* The id in @memo, or -1 if that is stale, is for another variant, or is 0. */
static inline int live_recall(const struct live_table *live, unsigned variant, uint64_t memo)
{
	return memo == live_memo(live, variant, (uint32_t)memo) ? (int)(uint32_t)memo : -1;
}

/* The id of the stack whose frames, leaf first, the thread @tid was in. */
int live_add_stack(struct live_table *live, uint32_t tid, const uint32_t *frames, size_t n);

/* Whether @stack has just those frames. */
bool live_stack_is(const struct live_table *live, uint32_t stack, const uint32_t *frames, size_t n);

/* It fails if @event is an error. The time is given in CLOCK_BOOTTIME. */
int live_add_sample(struct live_table *live, int event, struct profile_sample sample);

/* Frees the profile, and goes on with @next. */
void live_replace(struct live_table *live, struct profile *next);

struct stack_and_labels {
	uint32_t stack;
	uint32_t labels;
};

/* Gives @ids their values in the importer's target. With none, or no memory, they become empty. */
void live_move(struct stack_and_labels *ids, struct importer *importer);
