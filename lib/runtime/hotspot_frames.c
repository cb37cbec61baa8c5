/*
 * Compiled frames have a fixed size, and interpreted ones a frame pointer. Where neither holds, in
 * a stub or between two frames, each place where the caller may be is tried in turn. It is believed
 * if a call was made there, and that frame leads to another.
 */
#include "runtime/hotspot_frames.h"

#include "abi/runtime_record.h"
#include "runtime/hotspot_walk.h"

const struct place *java_find_code(const struct java_walk *walk, enum question_kind kind,
				   uint64_t pc)
{
	return read_walk_find(walk->read, &(struct place_key){ .kind = kind }, pc, walk->code_mark);
}

/* The return address of a frame that is to be deoptimised has been replaced. */
static const struct place *find_call(const struct java_walk *walk, const struct java_frame *frame)
{
	const struct place *place = java_find_code(walk, QUESTION_CALLER, frame->pc);
	if (place && place->answer.kind == CODE_DEOPTIMISED)
		place = java_find_code(walk, QUESTION_CALLER,
				       peek_pc(walk, frame->sp + place->answer.offset));
	return place && place->answer.n_frames ? place : NULL;
}

bool java_may_be_interpreted(const struct java_walk *walk, uint64_t fp)
{
	uint64_t method = peek(walk, fp - METHOD_SLOT * WORD);
	uint64_t lowest = fp - java_machine.max_unused_bytes;
	return peek(walk, fp - SENDER_SP_SLOT * WORD) - lowest < MAX_INTERPRETED_FRAME_BYTES &&
	       method >> 16 && method % WORD == 0 && is_generated(walk, peek_pc(walk, fp + WORD));
}

bool java_is_interpreted_frame(const struct java_walk *walk, const struct java_frame *frame,
			       uint64_t slack_bytes)
{
	uint64_t fixed_bytes = (uint64_t)walk->layout->position_slot * WORD;
	if (frame->fp - fixed_bytes - frame->sp > MAX_INTERPRETED_FRAME_BYTES ||
	    !java_may_be_interpreted(walk, frame->fp))
		return false;
	uint64_t call_sp = java_stack_slot(walk, frame->fp, CALL_SP_SLOT);
	return !call_sp || (call_sp < frame->fp &&
			    call_sp <= frame->sp + slack_bytes + java_machine.max_unused_bytes);
}

// NOLINTNEXTLINE(misc-no-recursion): it goes no deeper than GUESS_DEPTH
static bool is_credible(const struct java_walk *walk, const struct java_frame *frame,
			unsigned depth, uint64_t slack_bytes)
{
	if (frame->pc == walk->layout->call_stub_return)
		return frame->fp - frame->sp < MAX_STUB_FRAME_BYTES &&
		       !is_generated(walk, peek_pc(walk, frame->fp + WORD));
	if (is_interpreter(walk, frame->pc))
		return java_is_interpreted_frame(walk, frame, slack_bytes);
	const struct place *place = is_generated(walk, frame->pc) ? find_call(walk, frame) : NULL;
	if (place && place->answer.kind == CODE_FUNCTION && depth &&
	    (frame->sp + place->answer.offset) % ALIGNMENT)
		return false;
	if (!place || !depth || place->answer.kind == CODE_FROZEN)
		return place;
	struct callers callers = { 0 };
	java_list_callers(walk, frame, &place->answer, &callers);
	return java_choose(walk, frame, &callers, depth - 1, MAX_ADAPTER_BYTES);
}

// NOLINTNEXTLINE(misc-no-recursion)
const struct java_frame *java_choose(const struct java_walk *walk, const struct java_frame *frame,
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
		 running = walk->read->snapshot->registers[java_machine.position_register];
	if (is_running && position && running + UINT16_MAX - position < 2ULL * UINT16_MAX)
		position = running;
	struct place_key key = method_key(walk, fp);
	return read_walk_find(walk->read, &key, position, walk->read->epoch);
}

static bool name(const struct java_walk *walk, const struct place *place,
		 const struct java_step *step)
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

static bool step_in_interpreter(const struct java_walk *walk, struct java_step *step)
{
	const struct java_frame *frame = &step->frame;
	/* After a step of ours, that has been checked. */
	bool is_framed = frame->sp == walk->read->own_sp || java_is_interpreting(walk, step);
	const struct place *place =
		is_framed ? find_method(walk, frame->fp, step->is_innermost) : NULL;
	/* A frame whose method is unknown still leads to its caller. */
	if (is_framed && (!place || place->answer.n_frames)) {
		step->caller = caller_at(walk, frame->fp + 2ULL * WORD);
		step->caller.sp = MAX(step->caller.sp,
				      peek(walk, frame->fp - (uint64_t)SENDER_SP_SLOT * WORD));
		return (!place || name(walk, place, step)) && can_read(walk, step->caller.sp) &&
		       is_credible(walk, &step->caller, 0, MAX_ADAPTER_BYTES);
	}
	place = java_find_code(walk, QUESTION_LEAF, frame->pc);
	return place && name(walk, place, step) && step->is_innermost &&
	       java_leave_interpreter(walk, frame, &step->caller);
}

static enum guided_step step_in_blob(const struct java_walk *walk, struct java_step *step)
{
	const struct java_frame *frame = &step->frame;
	const struct place *place = step->is_leaf ? java_find_code(walk, QUESTION_LEAF, frame->pc)
						  : find_call(walk, frame);
	if (!place || !place->answer.n_frames)
		return GUIDED_FAILED;
	struct answer answer = place->answer;
	if (step->registers->has_vague_sp)
		answer.frame_bytes = 0;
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
	if (step->is_leaf &&
	    java_leave_leaf(walk, frame, &answer, step->is_innermost, &step->caller))
		return GUIDED_TO_CALLER;
	struct callers callers;
	callers.n = 0;
	if (!step->is_leaf)
		java_list_callers(walk, frame, &answer, &callers);
	const struct java_frame *caller =
		java_choose(walk, frame, &callers, callers.n > 1, MAX_ADAPTER_BYTES);
	if (caller) {
		step->caller = *caller;
		return GUIDED_TO_CALLER;
	}
	/* C calls stubs too. */
	if (answer.kind == CODE_STUB && !walk->read->n_unknown && java_may_guess(walk, step))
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
	const struct architecture *architecture = read->snapshot->architecture;
	struct java_step step = { { frame->pc, frame->sp, 0 },
				  .registers = frame,
				  .is_leaf = !frame->is_return,
				  .is_innermost =
					  !frame->is_return &&
					  frame->sp == read->snapshot->registers[architecture->sp],
				  .unwound = unwound };
	frame_register(frame, stack, architecture->fp, &step.frame.fp);
	stack->failure = UNWIND_NO_RULE;
	size_t n_unknown = read->n_unknown;
	enum guided_step result = !is_interpreter(&walk, frame->pc)   ? step_in_blob(&walk, &step)
				  : step_in_interpreter(&walk, &step) ? GUIDED_TO_CALLER
								      : GUIDED_FAILED;
	if (result == GUIDED_FAILED && read->n_unknown > n_unknown)
		stack->failure = UNWIND_UNREAD;
	if (result == GUIDED_TO_CALLER) {
		frame_set_caller(frame, step.caller.pc, step.caller.sp);
		frame_set_value(frame, architecture->fp, step.caller.fp);
		read->own_sp = step.caller.sp;
	}
	return result;
}

/* Old return addresses are asked about too, but a round for each frame would cost more. */
void hotspot_prefetch(struct read_walk *read)
{
	const struct java_walk walk = begin(read, NULL);
	const struct snapshot *snapshot = read->snapshot;
	const struct architecture *architecture = snapshot->architecture;
	uint64_t pc = snapshot->registers[architecture->pc],
		 sp = snapshot->registers[architecture->sp];
	uint64_t end = snapshot->stacks[0].address + snapshot->stacks[0].size;
	if (is_generated(&walk, pc) && !is_interpreter(&walk, pc))
		read_walk_prefetch(read, &(struct place_key){ .kind = QUESTION_LEAF }, pc);
	for (uint64_t slot = sp; slot < end; slot += WORD) {
		uint64_t value = peek_pc(&walk, slot);
		if (is_generated(&walk, value) && !is_interpreter(&walk, value)) {
			read_walk_prefetch(read, &(struct place_key){ .kind = QUESTION_CALLER },
					   value);
		} else if (value - slot < end - slot &&
			   is_generated(&walk, peek_pc(&walk, slot + WORD)) &&
			   java_may_be_interpreted(&walk, value)) {
			struct place_key key = method_key(&walk, value);
			read_walk_prefetch(read, &key, saved_position(&walk, value));
		}
	}
}
