/* On arm64 .NET's frames are left by their records, and are only marked as having no names. */
#include "runtime/dotnet/frames.h"

enum guided_step dotnet_step(struct guide *guide, UNUSED struct frame_state *frame,
			     UNUSED struct stack_reader *stack, struct unwound_frame *unwound)
{
	/* The reader's refusal then gives the reason. */
	if (!unwound->owner)
		unwound->is_unread = ((struct read_walk *)guide)->has_missed = true;
	return GUIDED_BY_GUESS;
}

void dotnet_prefetch(UNUSED struct read_walk *walk)
{
}
