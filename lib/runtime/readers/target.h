/* A process whose runtime a reader reads: what is known of it, and what is being asked. */
#pragma once

#include "runtime/compiler.h"
#include "runtime/readers/exchange.h"
#include "runtime/readers/places.h"

enum {
	MAX_QUEUED_QUESTIONS = 4096
};

struct target {
	struct job job;
	const struct compiler_context *pipeline;
	struct process *process;
	const struct runtime *runtime;
	uint64_t table_address; /* see struct questions_head */
	int64_t certain_ns;	/* when its binary was recognised, and not just its name; or 0 */

	bool has_layout, wants_layout;
	struct runtime_layout layout;
	struct places places;
	size_t counted_bytes;	       /* of those, in the sum over all targets */
	ARRAY(uint32_t) queued, asked; /* the indices of places */
	struct wait_list waiting;

	struct exchange exchange;
	bool is_asking;
	int64_t asked_ns;      /* when the last round began */
	int64_t early_ns;      /* up to when the runtime had no code */
	int64_t repaid_ns;     /* when its rounds so far will have been made up for */
	int64_t next_round_ns; /* at the earliest */
	int64_t pause_ns, paused_until_ns;
	enum frame_gap gap; /* why the last round failed */

	int64_t added_ns, sampled_ns, missed_ns;
	struct target *prev, *next;
};

struct target *target_new(const struct compiler_context *pipeline, struct process *process,
			  const struct runtime *runtime);
/* It must be at rest. */
void target_free(struct target *target);

static inline bool target_is_at_rest(const struct target *target)
{
	return !target->is_asking && wait_list_is_empty(&target->waiting);
}

/* Whether an answer can be expected soon. */
bool target_may_ask(const struct target *target);

/* Queues the question of @place for the next round. False if memory runs out. */
bool target_ask(struct target *target, struct place *place);

static inline bool target_has_questions(const struct target *target)
{
	return !target->is_asking &&
	       (target->queued.n || target->wants_layout || !wait_list_is_empty(&target->waiting));
}

/* Its end wakes the waiting samples. */
void target_start_round(struct target *target);

/* Asks nothing for a while, the longer the more often it is called. Those that wait go on without.
 */
void target_pause(struct target *target, enum frame_gap gap);

/* Forgets all places. No round may be going on. */
void target_forget(struct target *target);
