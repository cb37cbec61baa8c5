/* The guide through .NET's compiled and precompiled code. Each machine has its own. */
#pragma once

#include "runtime/readers/read_walk.h"

/* For the one function of the runtime whose CFI is wrong. */
extern const struct stepper dotnet_stepper;

enum guided_step dotnet_step(struct guide *guide, struct frame_state *frame,
			     struct stack_reader *stack, struct unwound_frame *unwound);
void dotnet_prefetch(struct read_walk *walk);
