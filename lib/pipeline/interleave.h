/* Puts an interpreter's frames in the places of the native frames that were running them. */
#pragma once

#include "pipeline/user_names.h"
#include "runtime/code_table.h"

enum {
	N_CACHED_PLACES = 8192
};

/* Spares a place in some code the search for its line. */
struct cached_place {
	uint64_t code_id;
	uint32_t pid;
	uint32_t position;
	uint64_t frame; /* a memo; of 0 if it is hidden */
};

/* The frames that one call of an evaluation function runs. */
struct frame_run {
	const struct runtime_frame *first, *end;
	const struct runtime_frame *mark; /* NULL if the walk broke off before it */
	uint64_t place;			  /* on the native stack, as near as is known */
};

struct interleaver {
	struct code_table codes;
	struct cached_place places[N_CACHED_PLACES];
	const struct runtime_binary
		*beyond_cut;	      /* of the sample at hand, if its frames are believed */
	struct runtime_binary unseen; /* stands for one that cannot be read */
	struct frame_run runs[MAX_RUNTIME_FRAMES];
};

/*
 * Where the native walk was cut, this finds the interpreter's binary, which must vouch for the
 * frames beyond the cut. If @code has it pending, nothing can be built yet.
 */
void interleave_prepare(struct interleaver *interleaver, const struct runtime_walk *walk,
			const struct unwind_result *native, const struct code_map *code);

/* Appends both kinds to @frames, for the walk last prepared, whose definitions were learnt. */
int interleave(struct interleaver *interleaver, struct user_names *names,
	       const struct sample_record *record, const struct unwind_result *native,
	       struct frame_array *frames);
