/* Names unwound frames, once for each address. */
#pragma once

#include "pipeline/function_names.h"
#include "pipeline/sample.h"

/* Zeroed but for the first three fields, it is ready. */
struct user_names {
	struct live_table *live;
	struct unwinder *unwinder;
	bool is_native_only;
	const struct read_walk *read_walk; /* of the sample at hand */
	struct function_names functions;
};

int user_names_add_frame(struct user_names *names, const struct unwound_frame *frame,
			 struct frame_array *frames);

/* Whether what the caches have for @frame is what naming it with none of them gives. */
bool user_names_verify(struct user_names *names, const struct unwound_frame *frame);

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
