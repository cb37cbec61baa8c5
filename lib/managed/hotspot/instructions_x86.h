/* What HotSpot's instructions for x86-64 say of a frame that is not of its usual size. */
#pragma once

#include "base/reader.h"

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
