/* Unwinds Go by its own table, across its switches of stack. */
#pragma once

#include "unwind/stepper.h"

extern const struct stepper go_stepper;

/* How Go lays out its frames on one machine: see object/machine.h. */
struct go_frame_shape {
	const char *entry_points[2];

	/* The base, the offset and the slots for @function, where its table gives @sp_offset. */
	struct rule (*rule)(const char *function, int sp_offset);

	/* In cgocallback's frame on the system stack: where that stack had been left before. */
	uint8_t old_system_sp_offset;
};
