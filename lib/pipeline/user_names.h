/* Names unwound frames, once for each address. */
#pragma once

#include "pipeline/sample.h"

enum {
	N_CACHED_FUNCTIONS = 16384
};

/* Spares each further address in a function the search and the demangling. */
struct cached_function {
	uint64_t start, end;
	uint64_t name; /* a memo, which vouches for the other ids too */
	uint32_t table_serial;
	uint32_t file;
	uint32_t source;
	uint32_t flags;
};

/* Zeroed but for the first three fields, it is ready. */
struct user_names {
	struct live_table *live;
	struct unwinder *unwinder;
	bool is_native_only;
	const struct read_walk *read_walk; /* of the sample at hand */
	struct cached_function functions[N_CACHED_FUNCTIONS];
};

int user_names_add_frame(struct user_names *names, const struct unwound_frame *frame,
			 struct frame_array *frames);

/*
 * The id for @frames of @frame, whose owner is a struct file or NULL. Where it stands for several,
 * this appends all but the outermost.
 */
static inline int user_names_frame(struct user_names *names, const struct unwound_frame *frame,
				   struct frame_array *frames)
{
	int id = live_recall(names->live, frame->step, frame->note);
	return LIKELY(id >= 0 && !frame->place && !frame->is_unread)
		       ? id
		       : user_names_add_frame(names, frame, frames);
}
