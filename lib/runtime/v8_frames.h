/* The guide through V8's frames. Each machine has its own v8_step(). */
#pragma once

#include "runtime/readers/read_walk.h"

enum guided_step v8_step(struct guide *guide, struct frame_state *frame, struct stack_reader *stack,
			 struct unwound_frame *unwound);
bool v8_see_step(struct guide *guide, const struct frame_head *left, uint64_t caller_sp,
		 struct unwound_frame *unwound);
void v8_prefetch(struct read_walk *walk);
