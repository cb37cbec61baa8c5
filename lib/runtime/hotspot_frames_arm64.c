/*
 * HotSpot's frames on arm64. Each ends with a frame record, but compiled code need not point x29 at
 * it. A leaf's x30 is either its own return address, or is left from a call that it has made.
 */
#include "managed/hotspot/instructions_arm64.h"
#include "runtime/hotspot_walk.h"

#define END_CALL 0xf81f03bfU /* stur xzr, [x29, #-16] */

enum {
	OPERANDS_REGISTER = 20, /* the interpreter's own stack pointer */
	POSITION_REGISTER = 22,
	OWN_SP_SLOT = 5, /* from JDK 20 on */
	N_NEXT = SNAPSHOT_CODE_BYTES / ARM64_INSTRUCTION_BYTES,
};

const struct java_machine java_machine = { POSITION_REGISTER, .max_unused_bytes = 8ULL * KIB };

/* It holds the caller's stack pointer on the way into the interpreter. */
static unsigned sender_register(const struct java_walk *walk)
{
	return walk->layout->release < 20 ? 13 : ARM64_X19;
}

static uint64_t read_link(const struct java_walk *walk)
{
	const struct snapshot *snapshot = walk->read->snapshot;
	return snapshot->registers[ARM64_LR] & ~snapshot->signature_mask;
}

/* 0 if it is unknown. */
static uint64_t evaluate(const struct java_walk *walk, struct arm64_value value)
{
	return value.form == FORM_SUM ? walk->read->snapshot->registers[value.base] + value.offset
				      : 0;
}

static void look_ahead(const struct java_walk *walk, uint32_t small_frame_bytes,
		       struct outlook *ret)
{
	uint32_t code[N_NEXT];
	memcpy(code, walk->read->snapshot->code, sizeof(code));
	hotspot_look_ahead(code, N_NEXT, small_frame_bytes, ret);
}

/* The caller that x30 leads to. An interpreted one is found by x29, whatever its stack pointer. */
static void add_linked(const struct java_walk *walk, const struct java_frame *frame, uint64_t sp,
		       struct callers *callers)
{
	uint64_t pc = read_link(walk);
	add_caller(callers,
		   (struct java_frame){ pc, is_interpreter(walk, pc) ? frame->sp : sp, frame->fp });
}

/* Code that keeps no frame pointer may have left an outer frame's in the register. */
static bool may_own_fp(const struct java_walk *walk, const struct java_frame *frame)
{
	return frame->fp - frame->sp < MAX_STUB_FRAME_BYTES &&
	       !java_may_be_interpreted(walk, frame->fp);
}

void java_list_callers(const struct java_walk *walk, const struct java_frame *frame,
		       const struct answer *answer, struct callers *callers)
{
	uint64_t end = frame->sp + answer->frame_bytes;
	if (answer->frame_bytes) {
		if (answer->kind != CODE_STUB && answer->offset)
			add_caller(callers, caller_at(walk, end + answer->offset));
		/* C2 pushes the return address of its calls into the JVM. */
		if (peek(walk, frame->sp + WORD) == frame->pc)
			add_caller(callers, caller_at(walk, end + RECORD_BYTES));
		add_caller(callers, caller_at(walk, end));
	}
	if (answer->has_frame_pointer && may_own_fp(walk, frame))
		add_caller(callers, caller_at(walk, frame->fp + RECORD_BYTES));
}

/* Whether x30 leads to other code than the leaf's, so that no call of its own has left it. */
static bool is_link_live(const struct java_walk *walk, const struct answer *own)
{
	uint64_t link = read_link(walk);
	if (!is_generated(walk, link))
		return false;
	if (is_interpreter(walk, link) || link == walk->layout->call_stub_return)
		return true;
	const struct place *place = java_find_code(walk, QUESTION_CALLER, link);
	/* A stub that has passed an exception on leaves its address to the method's handler. */
	return place && place->answer.code != own->code &&
	       (own->kind == CODE_STUB || place->answer.kind == CODE_FUNCTION);
}

/* Whether the next instructions settle where the caller is. */
static bool add_by_event(const struct java_walk *walk, const struct java_frame *frame,
			 const struct outlook *outlook, struct callers *callers)
{
	switch (outlook->event) {
	case EVENT_SAVES:
		add_linked(walk, frame, evaluate(walk, outlook->record) + RECORD_BYTES, callers);
		return true;
	case EVENT_RESTORES:
		add_caller(callers,
			   caller_at(walk, evaluate(walk, outlook->record) + RECORD_BYTES));
		return true;
	case EVENT_RETURNS:
		add_linked(walk, frame, evaluate(walk, outlook->path.registers[ARM64_SP]), callers);
		return true;
	default:
		return false;
	}
}

static void list_for_method(const struct java_walk *walk, const struct java_frame *frame,
			    const struct answer *answer, struct callers *callers)
{
	bool is_small = !answer->has_frame_pointer && answer->frame_bytes < LARGE_FRAME_BYTES;
	struct outlook outlook;
	look_ahead(walk, is_small ? answer->frame_bytes : 0, &outlook);
	if (add_by_event(walk, frame, &outlook, callers))
		return;
	uint64_t link = read_link(walk), end = frame->sp + answer->frame_bytes;
	const struct java_frame pushed = caller_at(walk, frame->sp + RECORD_BYTES),
				usual = caller_at(walk, end),
				deeper = caller_at(walk, end + outlook.popped_bytes);
	if (!is_small && pushed.pc == link && (pushed.fp == frame->fp || frame->fp == frame->sp)) {
		add_caller(callers, pushed);
	} else if (usual.pc == link) {
		add_caller(callers, usual);
	} else if (deeper.pc != link && is_link_live(walk, answer)) {
		add_linked(walk, frame, frame->sp, callers);
	} else {
		add_caller(callers, deeper);
		add_caller(callers, usual);
	}
	if (answer->has_frame_pointer && may_own_fp(walk, frame))
		add_caller(callers, caller_at(walk, frame->fp + RECORD_BYTES));
}

static void add_if_linked(const struct java_walk *walk, uint64_t sp, struct callers *callers)
{
	struct java_frame caller = caller_at(walk, sp);
	if (caller.pc == read_link(walk))
		add_caller(callers, caller);
}

/* For a stub that has made no call, so that only its caller's stack pointer is in doubt. */
static void list_for_fresh_stub(const struct java_walk *walk, const struct java_frame *frame,
				const struct answer *answer, const struct outlook *outlook,
				struct callers *callers)
{
	const struct arm64_value *later = outlook->path.registers;
	/* An adapter gives the interpreter the room that it has made for the arguments. */
	if (outlook->event == EVENT_JUMPS && later[OPERANDS_REGISTER].form == FORM_SUM &&
	    later[OPERANDS_REGISTER].base == ARM64_SP) {
		add_linked(walk, frame, evaluate(walk, later[sender_register(walk)]), callers);
		return;
	}
	if (peek(walk, frame->sp) == frame->fp)
		add_if_linked(walk, frame->sp + RECORD_BYTES, callers);
	if (answer->frame_bytes)
		add_if_linked(walk, frame->sp + answer->frame_bytes, callers);
	if (outlook->event != EVENT_JUMPS && may_own_fp(walk, frame))
		add_if_linked(walk, frame->fp + RECORD_BYTES, callers);
	add_linked(walk, frame, frame->sp + outlook->popped_bytes, callers);
	add_linked(walk, frame, frame->sp, callers);
	add_linked(walk, frame, walk->read->snapshot->registers[sender_register(walk)], callers);
}

static void list_for_stub(const struct java_walk *walk, const struct java_frame *frame,
			  const struct answer *answer, struct callers *callers)
{
	struct outlook outlook;
	look_ahead(walk, 0, &outlook);
	size_t n_unknown = walk->read->n_unknown;
	bool is_fresh = is_link_live(walk, answer);
	if (walk->read->n_unknown > n_unknown || ((is_fresh || outlook.event == EVENT_RESTORES) &&
						  add_by_event(walk, frame, &outlook, callers)))
		return;
	if (is_fresh) {
		list_for_fresh_stub(walk, frame, answer, &outlook, callers);
		return;
	}
	/* It may have only a part of its frame. */
	if (frame->fp - frame->sp < answer->frame_bytes)
		add_caller(callers, caller_at(walk, frame->fp + RECORD_BYTES));
	java_list_callers(walk, frame, answer, callers);
}

static bool choose_leafs_caller(const struct java_walk *walk, const struct java_frame *frame,
				const struct callers *callers, unsigned depth,
				struct java_frame *ret)
{
	const struct java_frame *caller =
		java_choose(walk, frame, callers, depth, MAX_ADAPTER_BYTES);
	if (caller)
		*ret = *caller;
	return caller;
}

bool java_leave_leaf(const struct java_walk *walk, const struct java_frame *frame,
		     const struct answer *answer, bool is_innermost, struct java_frame *ret)
{
	struct callers callers;
	callers.n = 0;
	bool is_method = answer->kind == CODE_FUNCTION;
	/* An nmethod has no frame before its entry, nor in the stubs through which it calls. */
	bool is_frameless = !answer->frame_bytes && (is_method || !answer->has_frame_pointer);
	if (!is_innermost)
		java_list_callers(walk, frame, answer, &callers);
	else if (is_frameless)
		add_linked(walk, frame, frame->sp, &callers);
	else if (is_method)
		list_for_method(walk, frame, answer, &callers);
	else
		list_for_stub(walk, frame, answer, &callers);
	return choose_leafs_caller(walk, frame, &callers, is_method ? 1 : GUESS_DEPTH, ret);
}

/* Whether the thread will come to @instruction before any jump. */
static bool is_ahead(const struct java_walk *walk, uint32_t instruction)
{
	uint32_t code[N_NEXT];
	memcpy(code, walk->read->snapshot->code, sizeof(code));
	for (size_t i = 0; i < N_NEXT && !arm64_may_jump(code[i]); i++)
		if (code[i] == instruction)
			return true;
	return false;
}

/* A method's entry points x29 at its frame, and only then does "stp xzr, SENDER, [sp, #N]". */
static bool is_frame_unfinished(const struct java_walk *walk)
{
	const uint64_t *registers = walk->read->snapshot->registers;
	uint32_t n_words = walk->layout->position_slot + 1;
	return registers[ARM64_FP] - registers[ARM64_SP] == (uint64_t)n_words * WORD &&
	       is_ahead(walk,
			0xa90003ff | sender_register(walk) << 10 | (n_words - CALL_SP_SLOT) << 15);
}

/* The entries of Math's functions call C with no frame, and keep their return address aside. */
static bool is_in_math_entry(const struct java_walk *walk, const struct java_step *step)
{
	struct stack_reader stack = { .snapshot = walk->read->snapshot };
	uint64_t link;
	if (walk->layout->release >= 20)
		return java_stack_slot(walk, step->frame.fp, OWN_SP_SLOT) == step->frame.sp;
	return frame_register(step->registers, &stack, ARM64_X19, &link) &&
	       is_interpreter(walk, link);
}

/* A frame that is calling Java is not the innermost, though no stack pointer shows that here. */
bool java_is_interpreting(const struct java_walk *walk, const struct java_step *step)
{
	const struct java_frame *frame = &step->frame;
	if (!java_is_interpreted_frame(walk, frame, 0) ||
	    (step->is_innermost && is_frame_unfinished(walk)))
		return false;
	if (!java_stack_slot(walk, frame->fp, CALL_SP_SLOT))
		return true;
	return step->is_innermost ? is_ahead(walk, END_CALL) : is_in_math_entry(walk, step);
}

/* A method's exit ends with "ldp x29, x30, [sp], #16; and sp, x20, #-16; ret". */
bool java_leave_interpreter(const struct java_walk *walk, const struct java_frame *frame,
			    struct java_frame *ret)
{
	enum {
		OWN_CALL_BYTES = 64 /* it has just called C, as it does to pass an exception on */
	};
	const uint64_t *registers = walk->read->snapshot->registers;
	struct outlook outlook;
	look_ahead(walk, 0, &outlook);
	uint64_t sp = registers[sender_register(walk)];
	if (outlook.event == EVENT_RETURNS || outlook.event == EVENT_RESTORES)
		sp = (outlook.event == EVENT_RETURNS
			      ? evaluate(walk, outlook.path.registers[ARM64_SP])
			      : 0)
			     ?: registers[OPERANDS_REGISTER];
	struct callers callers;
	callers.n = 0;
	if (frame->fp == frame->sp || is_frame_unfinished(walk)) {
		struct java_frame caller = caller_at(walk, frame->fp + RECORD_BYTES);
		caller.sp = MAX(caller.sp, sp);
		add_caller(&callers, caller);
	} else if (frame->pc - read_link(walk) >= OWN_CALL_BYTES) {
		add_linked(walk, frame, sp, &callers);
	}
	return choose_leafs_caller(walk, frame, &callers, GUESS_DEPTH, ret);
}

/* The unwinder would follow x29, which compiled code may have left at the call stub's record. */
bool java_may_guess(const struct java_walk *walk, const struct java_step *step)
{
	enum {
		CALL_STUB_BYTES = 256,	     /* of code, on each side of its call */
		CALL_STUB_FRAME_BYTES = 208, /* below its record, at least */
	};
	const struct java_frame *frame = &step->frame;
	return frame->pc + CALL_STUB_BYTES - walk->layout->call_stub_return <
		       2ULL * CALL_STUB_BYTES ||
	       frame->fp - frame->sp < CALL_STUB_FRAME_BYTES ||
	       (step->is_innermost && !is_generated(walk, read_link(walk)));
}
