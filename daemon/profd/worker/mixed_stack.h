/* Puts an interpreter's frames in the places of the native frames that were running them. */
#pragma once

#include "abi/record.h"
#include "profd/worker/user_names.h"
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

/* The frames that one call of an evaluation function runs. */
struct run {
	const struct runtime_frame *first, *end;
	const struct runtime_frame *mark; /* NULL if the walk broke off before it */
	uint64_t place;			  /* on the native stack, as near as is known */
};

struct mixed_stack {
	struct code_table codes;
	struct cached_place places[N_CACHED_PLACES];
	const struct runtime *beyond_cut; /* of the sample at hand, if its frames are believed */
	struct run runs[MAX_RUNTIME_FRAMES];
	size_t n_frames;
	uint32_t frames[MAX_FRAMES + MAX_RUNTIME_FRAMES]; /* the result: ids, leaf first */
};

/*
 * Where the native walk was cut, this finds the interpreter's binary, which must vouch for the
 * frames beyond the cut. -EAGAIN if @code has it pending.
 */
int mixed_stack_prepare(struct mixed_stack *stack, const struct sample_record *record,
			const struct unwind_result *native, const struct code_map *code);

/* For the @record last prepared, if it has a runtime's frames, whose definitions were learnt. */
int mixed_stack_build(struct mixed_stack *stack, struct user_names *names, struct live *live,
		      const struct sample_record *record, const struct unwind_result *native);
