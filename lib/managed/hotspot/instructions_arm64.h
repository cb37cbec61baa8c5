/* What HotSpot's instructions for arm64 say of a frame that is not of its usual size. */
#pragma once

#include "unwind/arch/arm64_path.h"

enum {
	RECORD_BYTES = 2 * ARM64_WORD,
	/*
	 * A compiler makes a smaller frame by "sub sp; stp x29, x30, [sp, #N]". For any other it
	 * pushes the record first, as stubs and wrappers always do.
	 */
	LARGE_FRAME_BYTES = 528,
};

enum frame_event {
	EVENT_NONE,
	EVENT_SAVES,	/* x29 and x30 are still the caller's, and will go to @record */
	EVENT_RESTORES, /* they will be loaded from @record */
	EVENT_RETURNS,	/* to what x30 holds now */
	EVENT_JUMPS,	/* through a register, and leaves x30 as it is now */
};

struct outlook {
	enum frame_event event;
	struct arm64_value record;
	int32_t popped_bytes;	/* the most that the stack pointer rises before the event */
	struct arm64_path path; /* up to the event */
};

/*
 * Follows @n instructions up to the first jump that is always taken. A method whose frame has
 * @small_frame_bytes has its record at the top; with 0, any record counts.
 */
void hotspot_look_ahead(const uint32_t *code, size_t n, uint32_t small_frame_bytes,
			struct outlook *ret);
