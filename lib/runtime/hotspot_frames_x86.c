/* HotSpot's frames on x86-64, where a call pushes its return address. */
#include "managed/hotspot/instructions_x86.h"
#include "runtime/hotspot_walk.h"
#include "unwind/arch/x86.h"

enum {
	X86_64_R13 = 13, /* the interpreter's position, and at a call the caller's stack pointer */
	NEAR_BYTES = 2 * WORD,
};

const struct java_machine java_machine = { .position_register = X86_64_R13 };

static void add_unsaved(const struct java_walk *walk, const struct java_frame *frame,
			uint64_t bytes, struct callers *callers)
{
	add_caller(callers, (struct java_frame){ peek(walk, frame->sp + bytes - WORD),
						 frame->sp + bytes, frame->fp });
}

/* Code that keeps no frame pointer may have left an outer frame's in the register. */
static void add_by_frame_pointer(const struct java_walk *walk, const struct java_frame *frame,
				 struct callers *callers)
{
	if (frame->fp - frame->sp >= MAX_STUB_FRAME_BYTES ||
	    java_may_be_interpreted(walk, frame->fp))
		return;
	struct java_frame caller = caller_at(walk, frame->fp + 2ULL * WORD);
	/* The barrier at a method's entry keeps this between the two. */
	if (caller.pc == UINT64_MAX)
		caller = (struct java_frame){ peek(walk, caller.sp), caller.sp + WORD, caller.fp };
	add_caller(callers, caller);
}

void java_list_callers(const struct java_walk *walk, const struct java_frame *frame,
		       const struct answer *answer, struct callers *callers)
{
	uint64_t end = frame->sp + answer->frame_bytes;
	if (answer->kind != CODE_STUB && answer->frame_bytes && answer->offset)
		add_caller(callers, caller_at(walk, end + answer->offset));
	if (answer->frame_bytes)
		add_caller(callers, caller_at(walk, end));
	if (answer->has_frame_pointer)
		add_by_frame_pointer(walk, frame, callers);
	if (answer->kind == CODE_STUB) {
		add_unsaved(walk, frame, (uint64_t)answer->offset + WORD, callers);
		add_caller(callers, caller_at(walk, frame->sp + answer->offset + WORD));
	}
}

/* Adapters and the interpreter hold the return address or the caller's stack pointer in a register.
 */
static void add_between_frames(const struct java_walk *walk, const struct java_frame *frame,
			       struct callers *callers)
{
	const uint64_t *registers = walk->read->snapshot->registers;
	uint64_t top = peek(walk, frame->sp), ax = registers[X86_64_AX], bx = registers[X86_64_BX],
		 r13 = registers[X86_64_R13];
	const uint64_t pairs[][2] = {
		{ top, r13 },	  { ax, r13 }, { peek(walk, frame->sp + WORD), r13 },
		{ top, bx },	  { r13, bx }, { r13, frame->sp },
		{ ax, frame->sp }
	};
	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++)
		add_caller(callers, (struct java_frame){ pairs[i][0], pairs[i][1], frame->fp });
}

static struct reader next_instructions(const struct java_walk *walk)
{
	return reader_over(walk->read->snapshot->code, sizeof(walk->read->snapshot->code));
}

static void add_by_instructions(const struct java_walk *walk, const struct java_frame *frame,
				uint32_t frame_bytes, struct callers *callers)
{
	struct frame_shape shape = hotspot_frame_shape(next_instructions(walk), frame_bytes);
	if (shape.stage == STAGE_ABSENT && shape.bytes)
		add_caller(callers, caller_at(walk, frame->sp + shape.bytes + WORD));
	if (shape.stage == STAGE_ABSENT || shape.stage == STAGE_UNSAVED)
		add_unsaved(walk, frame,
			    shape.stage == STAGE_ABSENT ? (uint32_t)shape.bytes + WORD
							: frame_bytes,
			    callers);
	else if (shape.stage == STAGE_PUSHED)
		add_caller(callers, caller_at(walk, frame->sp + 2ULL * WORD));
	else if (frame_bytes)
		add_caller(callers, caller_at(walk, frame->sp + frame_bytes + shape.bytes));
}

bool java_leave_leaf(const struct java_walk *walk, const struct java_frame *frame,
		     const struct answer *answer, bool is_innermost, struct java_frame *ret)
{
	struct callers callers = { 0 };
	bool is_method = answer->kind == CODE_FUNCTION;
	if (is_innermost && (answer->frame_bytes || !is_method))
		add_by_instructions(walk, frame, answer->frame_bytes, &callers);
	bool is_sure = is_method || callers.n;
	if (is_method && answer->frame_bytes)
		add_caller(&callers, caller_at(walk, frame->sp + answer->frame_bytes));
	/* A method's stack pointer is aligned only while it has its frame. */
	if (!is_method || frame->sp % ALIGNMENT)
		add_unsaved(walk, frame, WORD, &callers);
	const struct java_frame *caller =
		java_choose(walk, frame, &callers, is_method ? 1 : GUESS_DEPTH,
			    is_sure ? MAX_ADAPTER_BYTES : NEAR_BYTES);
	if (!caller && answer->has_frame_pointer) {
		callers.n = 0;
		add_by_frame_pointer(walk, frame, &callers);
		add_caller(&callers, caller_at(walk, frame->sp + 2ULL * WORD));
		if (answer->frame_bytes)
			add_caller(&callers, caller_at(walk, frame->sp + answer->frame_bytes));
		if (is_innermost)
			add_between_frames(walk, frame, &callers);
		for (uint64_t n = 2; !is_method && n <= MAX_PUSHED_WORDS; n++)
			add_unsaved(walk, frame, n * WORD, &callers);
		caller = java_choose(walk, frame, &callers, GUESS_DEPTH, 2ULL * NEAR_BYTES);
	}
	if (caller)
		*ret = *caller;
	return caller;
}

/* A method's entry pushes its frame word by word, after the caller's stack pointer. */
bool java_leave_interpreter(const struct java_walk *walk, const struct java_frame *frame,
			    struct java_frame *ret)
{
	struct callers callers = { 0 };
	if (frame->fp - frame->sp < (uint64_t)walk->layout->position_slot * WORD) {
		struct java_frame caller = caller_at(walk, frame->fp + 2ULL * WORD);
		caller.sp = frame->fp == frame->sp ? walk->read->snapshot->registers[X86_64_R13]
						   : peek(walk, frame->fp - SENDER_SP_SLOT * WORD);
		add_caller(&callers, caller);
	}
	add_between_frames(walk, frame, &callers);
	add_unsaved(walk, frame, WORD, &callers);
	const struct java_frame *caller =
		java_choose(walk, frame, &callers, GUESS_DEPTH, NEAR_BYTES);
	if (caller)
		*ret = *caller;
	return caller;
}

bool java_is_interpreting(const struct java_walk *walk, const struct java_step *step)
{
	bool is_back = step->is_innermost && hotspot_is_back_from_call(next_instructions(walk));
	return java_is_interpreted_frame(walk, &step->frame,
					 is_back ? MAX_ADAPTER_BYTES : NEAR_BYTES);
}

/* The unwinder itself looks for frames that the frame pointer would skip. */
bool java_may_guess(UNUSED const struct java_walk *walk, UNUSED const struct java_step *step)
{
	return true;
}
