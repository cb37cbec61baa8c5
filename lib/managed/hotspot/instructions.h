/* What HotSpot's decoder needs to know of the machine. Each has a file. */
#pragma once

#include "managed/memory.h"

struct call_site {
	bool is_call;	      /* a call precedes it */
	int32_t pushed_bytes; /* around the call: beyond the frame, or all if there is none */
};

struct call_site hotspot_examine_call(struct memory *memory, uint64_t return_address,
				      uint32_t frame_bytes);

/* How many words below an interpreted frame's pointer its position in the bytecode is. */
uint32_t hotspot_position_slot(unsigned release);
