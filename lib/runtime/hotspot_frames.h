/* The guide through HotSpot's frames. */
#pragma once

#include "runtime/readers/read_walk.h"

enum guided_step hotspot_step(struct guide *guide, struct frame_state *frame,
			      struct stack_reader *stack, struct unwound_frame *unwound);

void hotspot_prefetch(struct read_walk *read);
