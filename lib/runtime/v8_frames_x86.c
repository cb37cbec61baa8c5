/* Leaves V8's frames on x86-64. */
#include "runtime/v8_frames.h"
#include "runtime/v8_walk.h"
#include "unwind/arch/x86.h"
#include "unwind/rule_step.h"

const struct v8_registers v8_registers = { .function = X86_64_DI,
					   .position = 9,
					   .bytecode = X86_64_R12 };

/* Baseline code calls a builtin to make its frame: "pop rN; push rbp; mov rbp, rsp". */
static bool is_before_baseline_frame(const struct snapshot *snapshot)
{
	static const uint8_t entry[] = { 0x55, 0x48, 0x89, 0xe5 };
	const uint8_t *found =
		memmem(snapshot->code + 2, sizeof(snapshot->code) - 2, entry, sizeof(entry));
	return found && found[-2] == 0x41 && (found[-1] & ~7) == 0x58;
}

/* Its lowest slots may be unwritten and hold an old return address, which would mislead a guess. */
static bool has_made_frame(const struct read_walk *walk, const struct frame_state *frame,
			   const struct unwound_frame *unwound)
{
	struct rule rule;
	return frame->is_return ||
	       (!unwound->owner && frame->pc == walk->snapshot->registers[X86_64_IP] &&
		walk->snapshot->code[0] && !x86_jit_frameless_rule(walk->snapshot, &rule));
}

enum guided_step v8_step(struct guide *guide, struct frame_state *frame, struct stack_reader *stack,
			 struct unwound_frame *unwound)
{
	struct read_walk *walk = (struct read_walk *)guide;
	const struct architecture *architecture = stack->snapshot->architecture;
	const struct rule *rule = &architecture->frameless;
	uint64_t fp;
	if (frame->sp == walk->snapshot->registers[X86_64_SP] && unwound->owner &&
	    is_before_baseline_frame(walk->snapshot) && is_generated(walk, peek(walk, frame->sp)))
		walk->own_sp = frame->sp + WORD;
	else if (frame->sp != walk->own_sp)
		rule = has_made_frame(walk, frame, unwound) &&
				       frame_register(frame, stack, architecture->fp, &fp) &&
				       fp > frame->sp && v8_is_identified(walk, fp)
			       ? &architecture->frame_pointer
			       : NULL;
	if (!rule)
		return GUIDED_BY_GUESS;
	return step_by_offset(frame, stack, rule) ? GUIDED_TO_CALLER : GUIDED_FAILED;
}
