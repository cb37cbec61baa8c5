/* A sample's frames, from perf's "ADDRESS SYMBOL+0xOFFSET (FILE)", of which -F may drop parts. */
#pragma once

#include "format/perf/words.h"
#include "profile/profile.h"

struct perf_frame {
	uint64_t address; /* may be one at run time or an offset, so the profile does not get it */
	struct profile_frame frame;
};

/* The innermost comes first. */
typedef ARRAY(struct perf_frame) perf_stack;

/* Whether @line is one of a call graph. */
bool is_perf_frame(struct text_span line);

/*
 * Where no call graph was taken, the one frame is on the sample's own line, perhaps behind a
 * tracepoint's fields or an address of data. Gives the end of @rest from there, or else nothing.
 */
struct text_span find_perf_frame(struct text_span rest);

/* Adds the caller of the frames so far. */
int perf_stack_add(perf_stack *stack, struct profile *profile, struct text_span text);

/* Returns the id of @stack in @profile. */
int perf_stack_intern(perf_stack *stack, struct profile *profile);
