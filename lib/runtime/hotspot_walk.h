/* What the walk of HotSpot's frames shares with each machine's file, hotspot_frames_NAME.c. */
#pragma once

#include "runtime/readers/read_walk.h"

enum {
	WORD = 8,
	ALIGNMENT = 16, /* of compiled frames */

	/* Below an interpreted frame's pointer. */
	SENDER_SP_SLOT = 1,
	CALL_SP_SLOT = 2, /* 0 unless it is calling Java */
	METHOD_SLOT = 3,

	MAX_INTERPRETED_FRAME_BYTES = 1 * MIB,
	MAX_STUB_FRAME_BYTES = 16 * KIB,
	MAX_ADAPTER_BYTES = 256 * WORD, /* for arguments, between two frames */
	MAX_PUSHED_WORDS = 8,		/* by a stub that makes no frame */
	MAX_CALLERS = 12 + MAX_PUSHED_WORDS,
	GUESS_DEPTH = 2,
};

/* The frame pointer may be 0. */
struct java_frame {
	uint64_t pc, sp, fp;
};

struct callers {
	size_t n;
	struct java_frame items[MAX_CALLERS];
};

struct java_walk {
	struct read_walk *read;
	const struct hotspot_frames *layout;
	struct stack_reader *stack;
	uint64_t code_mark;
};

struct java_step {
	struct java_frame frame, caller;
	const struct frame_state *registers; /* of @frame */
	bool is_leaf, is_innermost;
	struct unwound_frame *unwound;
};

static inline uint64_t peek(const struct java_walk *walk, uint64_t address)
{
	uint64_t value = 0;
	stack_peek(walk->read->snapshot, address, &value);
	return value;
}

/* For a return address, which may be signed. */
static inline uint64_t peek_pc(const struct java_walk *walk, uint64_t address)
{
	return peek(walk, address) & ~walk->read->snapshot->signature_mask;
}

static inline bool is_generated(const struct java_walk *walk, uint64_t pc)
{
	return pc >= walk->layout->code_start && pc < walk->layout->code_end;
}

static inline bool is_interpreter(const struct java_walk *walk, uint64_t pc)
{
	return pc >= walk->layout->interpreter_start && pc < walk->layout->interpreter_end;
}

/* A place on the stack that an interpreted frame keeps. Newer JDKs count words from @fp. */
static inline uint64_t java_stack_slot(const struct java_walk *walk, uint64_t fp, uint64_t slot)
{
	uint64_t value = peek(walk, fp - slot * WORD);
	return (int64_t)value < 0 ? fp + value * WORD : value;
}

static inline void add_caller(struct callers *callers, struct java_frame caller)
{
	for (size_t i = 0; i < callers->n; i++)
		if (memcmp(&callers->items[i], &caller, sizeof(caller)) == 0)
			return;
	callers->items[callers->n++] = caller;
}

/* A frame ends with the caller's frame pointer, and the return address. */
static inline struct java_frame caller_at(const struct java_walk *walk, uint64_t sp)
{
	return (struct java_frame){ peek_pc(walk, sp - WORD), sp, peek(walk, sp - 2ULL * WORD) };
}

/* NULL if it is unknown. It is borrowed until the next one is sought. */
const struct place *java_find_code(const struct java_walk *walk, enum question_kind kind,
				   uint64_t pc);

bool java_may_be_interpreted(const struct java_walk *walk, uint64_t fp);

/* Whether @frame's pointer is of an interpreted frame, with at most @slack_bytes of others below.
 */
bool java_is_interpreted_frame(const struct java_walk *walk, const struct java_frame *frame,
			       uint64_t slack_bytes);

/* The first of @callers at which a call was made, and from which @depth more frames follow. */
const struct java_frame *java_choose(const struct java_walk *walk, const struct java_frame *frame,
				     const struct callers *callers, unsigned depth,
				     uint64_t slack_bytes);

/* Each machine defines the rest. */

extern const struct java_machine {
	unsigned position_register; /* the interpreter's */
	/* Of an interpreted frame's room for operands, which its callee's frame may overlap. */
	uint64_t max_unused_bytes;
} java_machine;

/* Where the caller may be of a frame that has made a call, the likeliest first. */
void java_list_callers(const struct java_walk *walk, const struct java_frame *frame,
		       const struct answer *answer, struct callers *callers);

/* Only the innermost frame has its instructions and registers. Any other leaf was hit by a signal.
 */
bool java_leave_leaf(const struct java_walk *walk, const struct java_frame *frame,
		     const struct answer *answer, bool is_innermost, struct java_frame *ret);

/* For an address in the interpreter: whether the frame pointer is of the method that it runs. */
bool java_is_interpreting(const struct java_walk *walk, const struct java_step *step);

/* From the innermost frame, where it is not. */
bool java_leave_interpreter(const struct java_walk *walk, const struct java_frame *frame,
			    struct java_frame *ret);

/* Whether a stub that no Java code seems to have called may be left to the unwinder's guesses. */
bool java_may_guess(const struct java_walk *walk, const struct java_step *step);
