/*
 * Compiled frames have a fixed size, and interpreted ones a frame pointer. Where neither holds, in
 * a stub or between two frames, each place where the caller may be is tried in turn. It is believed
 * if a call was made there, and that frame leads to another.
 */
#include "abi/runtime_record.h"
#include "managed/hotspot/instructions.h"
#include "runtime/hotspot_frames.h"
#include "unwind/arch/x86.h"

enum {
	WORD = 8,
	ALIGNMENT = 16,	 /* of compiled frames */
	X86_64_R13 = 13, /* the interpreter's position, and at a call the caller's stack pointer */

	/* Below an interpreted frame's pointer. */
	SENDER_SP_SLOT = 1,
	CALL_SP_SLOT = 2, /* 0 unless it is calling Java */
	METHOD_SLOT = 3,

	MAX_INTERPRETED_FRAME_BYTES = 1 * MIB,
	MAX_STUB_FRAME_BYTES = 16 * KIB,
	MAX_ADAPTER_BYTES = 256 * WORD, /* for arguments, between two frames */
	NEAR_BYTES = 2 * WORD,
	MAX_PUSHED_WORDS = 8, /* by a stub that makes no frame */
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

static uint64_t peek(const struct java_walk *walk, uint64_t address)
{
	uint64_t value = 0;
	stack_peek(walk->read->snapshot, address, &value);
	return value;
}

static bool is_generated(const struct java_walk *walk, uint64_t pc)
{
	return pc >= walk->layout->code_start && pc < walk->layout->code_end;
}

static bool is_interpreter(const struct java_walk *walk, uint64_t pc)
{
	return pc >= walk->layout->interpreter_start && pc < walk->layout->interpreter_end;
}

static const struct place *find_code(const struct java_walk *walk, enum question_kind kind,
				     uint64_t pc)
{
	return read_walk_find(walk->read, &(struct place_key){ .kind = kind }, pc, walk->code_mark);
}

/* The return address of a frame that is to be deoptimised has been replaced. */
static const struct place *find_call(const struct java_walk *walk, const struct java_frame *frame)
{
	const struct place *place = find_code(walk, QUESTION_CALLER, frame->pc);
	if (place && place->answer.kind == CODE_DEOPTIMISED)
		place = find_code(walk, QUESTION_CALLER,
				  peek(walk, frame->sp + place->answer.offset));
	return place && place->answer.n_frames ? place : NULL;
}

static bool may_be_interpreted(const struct java_walk *walk, uint64_t fp)
{
	uint64_t method = peek(walk, fp - METHOD_SLOT * WORD);
	return peek(walk, fp - SENDER_SP_SLOT * WORD) - fp < MAX_INTERPRETED_FRAME_BYTES &&
	       method >> 16 && method % WORD == 0 && is_generated(walk, peek(walk, fp + WORD));
}

/* Whether @frame's pointer is of an interpreted frame with no other below it but those in
 * @slack_bytes. */
static bool is_interpreted_frame(const struct java_walk *walk, const struct java_frame *frame,
				 uint64_t slack_bytes)
{
	uint64_t fixed_bytes = (uint64_t)walk->layout->position_slot * WORD;
	if (frame->fp - fixed_bytes - frame->sp > MAX_INTERPRETED_FRAME_BYTES ||
	    !may_be_interpreted(walk, frame->fp))
		return false;
	/* From JDK 21 on, it is a count of words from the frame pointer. */
	uint64_t call_sp = peek(walk, frame->fp - CALL_SP_SLOT * WORD);
	call_sp = (int64_t)call_sp < 0 ? frame->fp + call_sp * WORD : call_sp;
	return !call_sp || (call_sp < frame->fp && call_sp <= frame->sp + slack_bytes);
}

static void add_caller(struct callers *callers, struct java_frame caller)
{
	for (size_t i = 0; i < callers->n; i++)
		if (memcmp(&callers->items[i], &caller, sizeof(caller)) == 0)
			return;
	callers->items[callers->n++] = caller;
}

/* A frame ends with the caller's frame pointer, and the return address. */
static struct java_frame caller_at(const struct java_walk *walk, uint64_t sp)
{
	return (struct java_frame){ peek(walk, sp - WORD), sp, peek(walk, sp - 2ULL * WORD) };
}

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
	if (frame->fp - frame->sp >= MAX_STUB_FRAME_BYTES || may_be_interpreted(walk, frame->fp))
		return;
	struct java_frame caller = caller_at(walk, frame->fp + 2ULL * WORD);
	/* The barrier at a method's entry keeps this between the two. */
	if (caller.pc == UINT64_MAX)
		caller = (struct java_frame){ peek(walk, caller.sp), caller.sp + WORD, caller.fp };
	add_caller(callers, caller);
}

static void list_callers(const struct java_walk *walk, const struct java_frame *frame,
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

static const struct java_frame *choose(const struct java_walk *walk, const struct java_frame *frame,
				       const struct callers *callers, unsigned depth,
				       uint64_t slack_bytes);

// NOLINTNEXTLINE(misc-no-recursion): it goes no deeper than GUESS_DEPTH
static bool is_credible(const struct java_walk *walk, const struct java_frame *frame,
			unsigned depth, uint64_t slack_bytes)
{
	if (frame->pc == walk->layout->call_stub_return)
		return frame->fp - frame->sp < MAX_STUB_FRAME_BYTES &&
		       !is_generated(walk, peek(walk, frame->fp + WORD));
	if (is_interpreter(walk, frame->pc))
		return is_interpreted_frame(walk, frame, slack_bytes);
	const struct place *place = is_generated(walk, frame->pc) ? find_call(walk, frame) : NULL;
	if (place && place->answer.kind == CODE_FUNCTION && depth &&
	    (frame->sp + place->answer.offset) % ALIGNMENT)
		return false;
	if (!place || !depth || place->answer.kind == CODE_FROZEN)
		return place;
	struct callers callers = { 0 };
	list_callers(walk, frame, &place->answer, &callers);
	return choose(walk, frame, &callers, depth - 1, MAX_ADAPTER_BYTES);
}

// NOLINTNEXTLINE(misc-no-recursion)
static const struct java_frame *choose(const struct java_walk *walk, const struct java_frame *frame,
				       const struct callers *callers, unsigned depth,
				       uint64_t slack_bytes)
{
	for (const struct java_frame *caller = callers->items; caller < callers->items + callers->n;
	     caller++)
		if (caller->sp - frame->sp < MAX_INTERPRETED_FRAME_BYTES &&
		    is_credible(walk, caller, depth, slack_bytes))
			return caller;
	return NULL;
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

/* Only the innermost frame has its instructions and registers. Any other leaf was hit by a signal.
 */
static bool leave_leaf(const struct java_walk *walk, const struct java_frame *frame,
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
	const struct java_frame *caller = choose(walk, frame, &callers, is_method ? 1 : GUESS_DEPTH,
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
		caller = choose(walk, frame, &callers, GUESS_DEPTH, 2ULL * NEAR_BYTES);
	}
	if (caller)
		*ret = *caller;
	return caller;
}

static struct place_key method_key(const struct java_walk *walk, uint64_t fp)
{
	return (struct place_key){ peek(walk, fp - METHOD_SLOT * WORD),
				   .kind = QUESTION_INTERPRETED };
}

static uint64_t saved_position(const struct java_walk *walk, uint64_t fp)
{
	return peek(walk, fp - (uint64_t)walk->layout->position_slot * WORD);
}

/* The frame has its position only as of its last call. */
static const struct place *find_method(const struct java_walk *walk, uint64_t fp, bool is_running)
{
	uint64_t position = saved_position(walk, fp),
		 r13 = walk->read->snapshot->registers[X86_64_R13];
	if (is_running && position && r13 + UINT16_MAX - position < 2ULL * UINT16_MAX)
		position = r13;
	struct place_key key = method_key(walk, fp);
	return read_walk_find(walk->read, &key, position, walk->read->epoch);
}

/* A method's entry pushes its frame word by word, after the caller's stack pointer. */
static bool leave_interpreter_between_frames(const struct java_walk *walk,
					     const struct java_frame *frame, struct java_frame *ret)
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
	const struct java_frame *caller = choose(walk, frame, &callers, GUESS_DEPTH, NEAR_BYTES);
	if (caller)
		*ret = *caller;
	return caller;
}

struct step {
	struct java_frame frame, caller;
	bool is_leaf, is_innermost;
	struct unwound_frame *unwound;
};

static bool name(const struct java_walk *walk, const struct place *place, const struct step *step)
{
	return read_walk_name(walk->read, place, step->unwound) ||
	       step_fails(walk->stack, UNWIND_TOO_DEEP);
}

/* So that a copy which ends too soon is given as the reason. */
static bool can_read(const struct java_walk *walk, uint64_t address)
{
	uint64_t value;
	return stack_read(walk->stack, address, &value);
}

static bool step_in_interpreter(const struct java_walk *walk, struct step *step)
{
	const struct java_frame *frame = &step->frame;
	bool is_back = step->is_innermost && hotspot_is_back_from_call(next_instructions(walk));
	/* After a step of ours, that has been checked. */
	bool is_framed =
		frame->sp == walk->read->own_sp ||
		is_interpreted_frame(walk, frame, is_back ? MAX_ADAPTER_BYTES : NEAR_BYTES);
	const struct place *place =
		is_framed ? find_method(walk, frame->fp, step->is_innermost) : NULL;
	/* A frame whose method is unknown still leads to its caller. */
	if (is_framed && (!place || place->answer.n_frames)) {
		step->caller = caller_at(walk, frame->fp + 2ULL * WORD);
		step->caller.sp = peek(walk, frame->fp - (uint64_t)SENDER_SP_SLOT * WORD);
		return (!place || name(walk, place, step)) && can_read(walk, step->caller.sp) &&
		       is_credible(walk, &step->caller, 0, MAX_ADAPTER_BYTES);
	}
	place = find_code(walk, QUESTION_LEAF, frame->pc);
	return place && name(walk, place, step) && step->is_innermost &&
	       leave_interpreter_between_frames(walk, frame, &step->caller);
}

static enum guided_step step_in_blob(const struct java_walk *walk, struct step *step)
{
	const struct java_frame *frame = &step->frame;
	const struct place *place =
		step->is_leaf ? find_code(walk, QUESTION_LEAF, frame->pc) : find_call(walk, frame);
	if (!place || !place->answer.n_frames)
		return GUIDED_FAILED;
	const struct answer answer = place->answer;
	if (answer.kind == CODE_FROZEN) {
		step->unwound->is_left_out = true;
		step_fails(walk->stack, UNWIND_FROZEN);
		return GUIDED_FAILED;
	}
	if (!name(walk, place, step) || answer.kind == CODE_UNWINDING)
		return GUIDED_FAILED;
	/* The stub through which the JVM calls Java keeps a frame pointer, as C does. */
	if (frame->pc == walk->layout->call_stub_return) {
		step->caller = caller_at(walk, frame->fp + 2ULL * WORD);
		return can_read(walk, frame->fp + WORD) ? GUIDED_TO_CALLER : GUIDED_FAILED;
	}
	if (step->is_leaf && leave_leaf(walk, frame, &answer, step->is_innermost, &step->caller))
		return GUIDED_TO_CALLER;
	struct callers callers;
	callers.n = 0;
	if (!step->is_leaf)
		list_callers(walk, frame, &answer, &callers);
	const struct java_frame *caller =
		choose(walk, frame, &callers, callers.n > 1, MAX_ADAPTER_BYTES);
	if (caller) {
		step->caller = *caller;
		return GUIDED_TO_CALLER;
	}
	/* C calls stubs too. */
	if (answer.kind == CODE_STUB && !walk->read->n_unknown)
		return GUIDED_BY_GUESS;
	can_read(walk, frame->sp + answer.frame_bytes + MAX_ADAPTER_BYTES);
	return GUIDED_FAILED;
}

static struct java_walk begin(struct read_walk *read, struct stack_reader *stack)
{
	struct java_walk walk = { read, &read->target->layout.hotspot, .stack = stack };
	struct hotspot_counts counts;
	if (read->section.size == sizeof(counts)) {
		memcpy(&counts, read->section.data, sizeof(counts));
		read->epoch = counts.n_unloads + 1;
		walk.code_mark = read->epoch + counts.n_compiles;
	}
	return walk;
}

enum guided_step hotspot_step(struct guide *guide, struct frame_state *frame,
			      struct stack_reader *stack, struct unwound_frame *unwound)
{
	struct read_walk *read = (struct read_walk *)guide;
	const struct java_walk walk = begin(read, stack);
	unwound->is_unread =
		(!read->target->has_layout && !unwound->owner) || is_generated(&walk, frame->pc);
	read->has_missed |= !read->target->has_layout && unwound->is_unread;
	if (!is_generated(&walk, frame->pc))
		return GUIDED_BY_GUESS;
	struct step step = { { frame->pc, frame->sp, 0 },
			     .is_leaf = !frame->is_return,
			     .is_innermost = frame->sp == read->snapshot->registers[X86_64_SP],
			     .unwound = unwound };
	frame_register(frame, stack, X86_64_BP, &step.frame.fp);
	stack->failure = UNWIND_NO_RULE;
	size_t n_unknown = read->n_unknown;
	enum guided_step result = !is_interpreter(&walk, frame->pc)   ? step_in_blob(&walk, &step)
				  : step_in_interpreter(&walk, &step) ? GUIDED_TO_CALLER
								      : GUIDED_FAILED;
	if (result == GUIDED_FAILED && read->n_unknown > n_unknown)
		stack->failure = UNWIND_UNREAD;
	if (result == GUIDED_TO_CALLER) {
		frame_set_caller(frame, step.caller.pc, step.caller.sp);
		frame_set_value(frame, X86_64_BP, step.caller.fp);
		read->own_sp = step.caller.sp;
	}
	return result;
}

/* Old return addresses are asked about too, but a round for each frame would cost more. */
void hotspot_prefetch(struct read_walk *read)
{
	const struct java_walk walk = begin(read, NULL);
	const struct snapshot *snapshot = read->snapshot;
	uint64_t pc = snapshot->registers[X86_64_IP], sp = snapshot->registers[X86_64_SP];
	uint64_t end = snapshot->stacks[0].address + snapshot->stacks[0].size;
	if (is_generated(&walk, pc) && !is_interpreter(&walk, pc))
		read_walk_prefetch(read, &(struct place_key){ .kind = QUESTION_LEAF }, pc);
	for (uint64_t slot = sp; slot < end; slot += WORD) {
		uint64_t value = peek(&walk, slot);
		if (is_generated(&walk, value) && !is_interpreter(&walk, value)) {
			read_walk_prefetch(read, &(struct place_key){ .kind = QUESTION_CALLER },
					   value);
		} else if (value - slot < end - slot &&
			   is_generated(&walk, peek(&walk, slot + WORD)) &&
			   may_be_interpreted(&walk, value)) {
			struct place_key key = method_key(&walk, value);
			read_walk_prefetch(read, &key, saved_position(&walk, value));
		}
	}
}
