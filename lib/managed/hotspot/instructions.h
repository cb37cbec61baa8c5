/* What HotSpot's instructions say of a frame that is not of its usual size. A machine has a file.
 */
#pragma once

#include "base/reader.h"
#include "managed/memory.h"

enum frame_stage {
	STAGE_BUILT,   /* it has its usual size, and @bytes more */
	STAGE_UNSAVED, /* it has that size, but the frame pointer is still the caller's */
	STAGE_PUSHED,  /* the caller's frame pointer is on top, and then the return address */
	STAGE_ABSENT,  /* the return address is at @bytes from the top */
};

struct frame_shape {
	enum frame_stage stage;
	int32_t bytes;
};

/* Follows @code, the next instructions of a function whose frame has @frame_bytes. */
struct frame_shape hotspot_frame_shape(struct reader code, uint32_t frame_bytes);

/* Whether @code is the interpreter's, about to take back the stack pointer that it had at a call.
 */
bool hotspot_is_back_from_call(struct reader code);

struct call_site {
	bool is_call;	      /* a call precedes it */
	int32_t pushed_bytes; /* around the call: beyond the frame, or all if there is none */
};

struct call_site hotspot_examine_call(struct memory *memory, uint64_t return_address,
				      uint32_t frame_bytes);
