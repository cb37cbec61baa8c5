/* Names unwound frames, once for each address. */
#pragma once

#include "profd/worker/live.h"
#include "unwind/unwinder.h"

enum {
	N_CACHED_FUNCTIONS = 16384
};

/* Spares each further address in a function the search and the demangling. */
struct cached_function {
	uint32_t table_serial;
	uint32_t generation;
	uint64_t start, end;
	uint32_t name;
	uint32_t file;
	uint32_t source;
	uint32_t flags;
};

/* Zeroed but for the first two fields, it is ready. */
struct user_names {
	struct unwinder *unwinder;
	bool is_native_only;
	struct cached_function functions[N_CACHED_FUNCTIONS];
};

/* Whether its code was made at run time. */
static inline bool frame_is_compiled(const struct unwound_frame *frame)
{
	return !frame->owner && frame->address;
}

int user_names_add_frame(struct user_names *names, struct live *live,
			 const struct unwound_frame *frame);

/* A note holds the generation and the step for which its frame's id is good. */
static inline uint64_t frame_note(const struct live *live, const struct unwound_frame *frame,
				  uint32_t id)
{
	return (uint64_t)(live->generation * N_UNWIND_STEPS + frame->step) << 32 | id;
}

/* The id of the frame, whose owner is a struct file or NULL. */
static inline int user_names_frame(struct user_names *names, struct live *live,
				   const struct unwound_frame *frame)
{
	uint32_t id = (uint32_t)frame->note;
	return frame->note == frame_note(live, frame, id)
		       ? (int)id
		       : user_names_add_frame(names, live, frame);
}
