/* At each instruction of HotSpot's prologues, epilogues and stubs, a step finds the true caller. */
#include "arm64_thread.h"
#include "runtime/hotspot_frames.h"

/* On another machine the libraries lack these. */
// NOLINTBEGIN(bugprone-suspicious-include)
#include "managed/hotspot/instructions_arm64.c"
#include "runtime/hotspot_frames_arm64.c"
// NOLINTEND(bugprone-suspicious-include)

enum {
	BLOB_BYTES = 0x1000,
	CALL_STUB = 0x10000,
	INTERPRETER = CALL_STUB + BLOB_BYTES,
	CALLER = INTERPRETER + BLOB_BYTES,
	LEAF = CALLER + BLOB_BYTES,
	RETURN_OFFSET = 0x800,
	METHOD = 0x7000000,
	/* So a step that takes a frame for made too soon finds a credible caller, the wrong one. */
	FRAME = 48,
	FP = ARM64_FP,
	LR = ARM64_LR,
	SP = ARM64_SP,
};

static struct target target;
static struct answer leaf;
static struct java_frame truth;

/* These stand in for the reader. */
const struct place *read_walk_find(UNUSED struct read_walk *walk, const struct place_key *key,
				   uint64_t address, UNUSED uint64_t mark)
{
	static struct place place;
	uint64_t blob = address & -(uint64_t)BLOB_BYTES;
	place.answer = blob == LEAF
			       ? leaf
			       : (struct answer){ .frame_bytes = FRAME, .kind = CODE_FUNCTION };
	place.answer.code = blob;
	place.answer.n_frames = key->kind != QUESTION_INTERPRETED || key->function == METHOD;
	return &place;
}

void read_walk_prefetch(UNUSED struct read_walk *walk, UNUSED const struct place_key *key,
			UNUSED uint64_t address)
{
}

bool read_walk_name(UNUSED struct read_walk *walk, UNUSED const struct place *place,
		    UNUSED struct unwound_frame *frame)
{
	return true;
}

static void put_record(uint64_t address, uint64_t fp, uint64_t pc)
{
	*stack_at(address) = fp;
	*stack_at(address + WORD) = pc;
}

/* The call stub has called an interpreted method, and that @n_compiled others, which keep x29. */
static void begin_call(unsigned release, unsigned n_compiled)
{
	const uint64_t root = STACK_BOTTOM + STACK_BYTES - 64, fp = root - 256;
	target = (struct target){ .has_layout = true,
				  .layout.hotspot = { CALL_STUB, LEAF + BLOB_BYTES, INTERPRETER,
						      CALLER, CALL_STUB + RETURN_OFFSET,
						      hotspot_position_slot(release), release } };
	truth = (struct java_frame){ INTERPRETER + RETURN_OFFSET, fp - 160, fp };
	begin_thread(0, fp, 0);
	put_record(root, 0, 0x400000);
	put_record(fp, root, CALL_STUB + RETURN_OFFSET);
	*stack_at(fp - 8) = fp + 32;
	*stack_at(fp - 16) = release < 21 ? fp - 96 : -12ULL;
	*stack_at(fp - 24) = METHOD;
	for (unsigned i = 0; i < n_compiled; i++) {
		put_record(truth.sp - RECORD_BYTES, fp, truth.pc);
		truth = (struct java_frame){ CALLER + RETURN_OFFSET + 4 * i, truth.sp - FRAME, fp };
	}
	thread.registers[LR] = truth.pc;
	thread.registers[SP] = truth.sp;
}

static enum guided_step step_from(struct frame_state *frame)
{
	struct read_walk walk = { .target = &target, .snapshot = &thread };
	return hotspot_step(&walk.guide, frame, &(struct stack_reader){ .snapshot = &thread },
			    &(struct unwound_frame){ 0 });
}

static void run(uint64_t pc, const uint32_t *code, size_t n)
{
	thread.registers[ARM64_PC] = pc;
	for (size_t i = 0; i < n; execute(code[i++])) {
		struct frame_state frame = take_sample(code + i, n - i);
		if (step_from(&frame) != GUIDED_TO_CALLER || frame.pc != truth.pc ||
		    fp_of(&frame) != truth.fp || (truth.pc >= CALLER && frame.sp != truth.sp))
			fail_msg("at instruction %zu the caller is %#" PRIx64 ", %" PRId64
				 " bytes off",
				 i, frame.pc, (int64_t)(frame.sp - truth.sp));
	}
}

/* From an interpreted caller, and from a compiled one. */
static void run_blob(struct answer answer, const uint32_t *code, size_t n)
{
	leaf = answer;
	for (unsigned n_compiled = 0; n_compiled <= 3; n_compiled += 3) {
		begin_call(17, n_compiled);
		run(LEAF, code, n);
	}
}

static const struct answer method = { .frame_bytes = FRAME, .kind = CODE_FUNCTION },
			   stub = { .kind = CODE_STUB, .has_frame_pointer = true };

#define MAKE_FRAME SUB(SP, SP, FRAME), STP(FP, LR, FRAME - 16)
#define DROP_FRAME LDP(FP, LR, FRAME - 16), ADD(SP, SP, FRAME)

static void a_small_frame_with_or_without_a_frame_pointer(UNUSED void **state)
{
	run_blob(method, CODE(LONG_WORK, MAKE_FRAME, LONG_WORK, CALL, LONG_WORK, DROP_FRAME, WORK,
			      BRANCH, RET));
	run_blob(method,
		 CODE(MAKE_FRAME, ADD(FP, SP, FRAME - 16), CALL, LONG_WORK, DROP_FRAME, RET));
}

static void a_signed_return_address(UNUSED void **state)
{
	run_blob(method,
		 CODE(SIGN, MAKE_FRAME, LONG_WORK, CALL, LONG_WORK, DROP_FRAME, AUTHENTICATE, RET));
}

static void a_method_that_pushes_registers_and_ends_with_a_jump(UNUSED void **state)
{
	run_blob(method, CODE(MAKE_FRAME, CALL, PUSH(2, 5, 16), WORK, CALL, POP(2, 5), LONG_WORK,
			      DROP_FRAME, JUMP));
}

static void a_large_frame_and_a_native_methods_wrapper(UNUSED void **state)
{
	run_blob((struct answer){ .frame_bytes = 1024, .kind = CODE_FUNCTION },
		 CODE(WORK, PUSH(FP, LR, 16), SUB(SP, SP, 1008), LONG_WORK, CALL, LONG_WORK,
		      ADD(SP, SP, 1008), POP(FP, LR), RET));
	run_blob((struct answer){ .frame_bytes = 96,
				  .kind = CODE_FUNCTION,
				  .has_frame_pointer = true },
		 CODE(WORK, ENTER, SUB(SP, SP, 80), LONG_WORK, CALL, LONG_WORK, LEAVE, RET));
}

static void stubs_with_and_without_frames(UNUSED void **state)
{
	run_blob(stub, CODE(LONG_WORK, BR(8)));
	run_blob(stub, CODE(WORK, ENTER, LONG_WORK, CALL, LONG_WORK, LEAVE, RET));
	run_blob(stub, CODE(PUSH(2, 5, 16), WORK, POP(2, 5), RET));
}

/* The adapter, a method's entry and its exit, as each release generates them. */
static void from_compiled_code_into_the_interpreter_and_back(UNUSED void **state)
{
	static const unsigned releases[] = { 8, 17, 21 };
	leaf = stub;
	for (size_t i = 0; i < ARRAY_SIZE(releases); i++) {
		const uint32_t sender = releases[i] < 21 ? 13 : 19;
		const int32_t below = releases[i] == 8 ? 64 : 80;
		begin_call(releases[i], 3);
		thread.registers[12] = METHOD;
		run(LEAF,
		    CODE(ADD(sender, SP, 0), SUB(SP, SP, FRAME), WORK, ADD(20, SP, 0), BR(8)));
		/* An earlier call has left what looks like a whole frame. */
		*stack_at(thread.registers[SP] - 24) = truth.sp + FRAME;
		run(INTERPRETER, CODE(LONG_WORK, PUSH(20, 22, below + 16), STP(8, 12, below - 32),
				      STP(FP, LR, below), ADD(FP, SP, below), WORK,
				      STP(XZR, sender, below - 16), SUB(SP, SP, 64), CALL,
				      LONG_WORK, ADD(20, sender, 0), LEAVE, ALIGN_SP(20), RET));
	}
}

static void an_interpreted_callee_overlaps_its_callers_unused_operands(UNUSED void **state)
{
	begin_call(17, 0);
	thread.registers[12] = METHOD;
	thread.registers[13] = truth.sp;
	thread.registers[20] = truth.fp - 96;
	run(INTERPRETER, CODE(WORK, ALIGN_SP(20), PUSH(20, 22, 96), STP(8, 12, 48), STP(FP, LR, 80),
			      ADD(FP, SP, 80), STP(XZR, 13, 64), LONG_WORK, ADD(20, 13, 0), LEAVE,
			      ALIGN_SP(20), RET));
}

/* The frame pointer is then of an interpreted frame beyond the compiled callers. */
static void the_interpreter_passing_an_exception_on_skips_no_frame(UNUSED void **state)
{
	begin_call(17, 3);
	thread.registers[ARM64_PC] = INTERPRETER;
	execute(PUSH(0, LR, 16));
	execute(CALL);
	struct frame_state frame = take_sample(CODE(WORK, POP(0, LR), BR(1)));
	assert_int_equal(step_from(&frame), GUIDED_FAILED);
	frame.is_return = true;
	assert_int_equal(step_from(&frame), GUIDED_FAILED);
}

static void what_a_method_has_pushed_around_a_call_is_counted(UNUSED void **state)
{
	const uint32_t pop_vectors = 0x4cdf2fe0; /* ld1 {v0.2d-v3.2d}, [sp], #64 */
	struct outlook outlook;
	hotspot_look_ahead(CODE(pop_vectors, POP(0, 1), WORK, JUMP, POP(2, 3)), FRAME, &outlook);
	assert_int_equal(outlook.popped_bytes, 80);
	hotspot_look_ahead(CODE(ADD(SP, SP, 16), DROP_FRAME, RET), FRAME, &outlook);
	assert_int_equal(outlook.popped_bytes, 16);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_small_frame_with_or_without_a_frame_pointer),
		cmocka_unit_test(a_signed_return_address),
		cmocka_unit_test(a_method_that_pushes_registers_and_ends_with_a_jump),
		cmocka_unit_test(a_large_frame_and_a_native_methods_wrapper),
		cmocka_unit_test(stubs_with_and_without_frames),
		cmocka_unit_test(from_compiled_code_into_the_interpreter_and_back),
		cmocka_unit_test(an_interpreted_callee_overlaps_its_callers_unused_operands),
		cmocka_unit_test(the_interpreter_passing_an_exception_on_skips_no_frame),
		cmocka_unit_test(what_a_method_has_pushed_around_a_call_is_counted),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
