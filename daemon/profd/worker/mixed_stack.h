/* Puts an interpreter's frames in the places of the native frames that were running them. */
#pragma once

#include "profd/worker/user_names.h"
#include "record.h"
#include "runtime/code_table.h"

enum {
	N_CACHED_PLACES = 8192
};

/* Spares a place in some code the search for its line. */
struct cached_place {
	uint64_t code_id;
	uint32_t pid;
	uint32_t position;
	uint32_t generation;
	uint32_t frame; /* 0 if it is hidden */
};

struct mixed_stack {
	struct code_table codes;
	struct cached_place places[N_CACHED_PLACES];
	size_t n_frames;
	uint32_t frames[MAX_FRAMES + MAX_RUNTIME_FRAMES]; /* the result: ids, leaf first */
};

/* For a @record that has a runtime's frames, whose definitions the table has learnt. */
int mixed_stack_build(struct mixed_stack *stack, struct user_names *names, struct live *live,
		      const struct sample_record *record, const struct unwind_result *native);
