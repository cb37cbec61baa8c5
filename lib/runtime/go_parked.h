/* Goroutines that have no thread: where a binary keeps their list, and their stacks' frames. */
#pragma once

#include "managed/go/protocol.h"
#include "object/go_table.h"
#include "runtime/go_frames.h"
#include "unwind/table.h"

enum {
	MAX_PARKED_FRAMES = MAX_PARKED_WORDS + 1
};

/* The address of runtime.allgs in @file, from the code that appends to it; or 0. */
uint64_t go_find_goroutine_list(const struct object_file *file, const struct go_table *table,
				const struct go_frame_shape *shape);

struct parked_frames {
	size_t n;
	uint64_t addresses[MAX_PARKED_FRAMES]; /* leaf first, as struct unwound_frame has them */
	enum unwind_stop stop;
};

/*
 * Takes the next stack of a reader's @reply, and walks it by @table, which has a stepper.
 * @text_start is in the file's own addresses. False if the reply makes no sense.
 */
bool go_parked_walk(struct reader *reply, const struct unwind_table *table, uint64_t text_start,
		    struct parked_stack *ret_stack, struct parked_frames *ret_frames);
