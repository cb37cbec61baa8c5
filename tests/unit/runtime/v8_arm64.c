/* At each instruction of V8's prologues and epilogues, a step finds the true caller. */
#include "arm64_thread.h"

/* On another machine the libraries lack these. */
// NOLINTBEGIN(bugprone-suspicious-include)
#include "managed/v8/instructions_arm64.c"
#include "runtime/v8_frames_arm64.c"
// NOLINTEND(bugprone-suspicious-include)

enum {
	GENERATED = 0x10000,
	BUILTINS = 0x20000,
	RETURN_OFFSET = 0x800,
	OBJECT = 0x7000001,
	CONTEXT_REGISTER = 27,
	FP = ARM64_FP,
	LR = ARM64_LR,
	SP = ARM64_SP,
};

#define SKIP(n) (0x36000010 | ((n) + 1) << 5) /* tbz */
#define POP_ARGUMENTS 0x8b306fff	      /* add sp, sp, x16, lsl #3 */
#define CALLERS_FP (STACK_BOTTOM + STACK_BYTES - 64)

static struct unwind_table table;

static enum region_status find(UNUSED void *context, uint64_t address, struct code_region *ret)
{
	ret->table = address < BUILTINS ? NULL : &table;
	return ret->table ? REGION_FOUND : REGION_ANONYMOUS;
}

static enum guided_step step_from(struct frame_state *frame)
{
	struct read_walk walk = { .snapshot = &thread, .code = &(struct code_map){ .find = find } };
	return v8_step(&walk.guide, frame, &(struct stack_reader){ .snapshot = &thread },
		       &(struct unwound_frame){ .owner = frame->pc < BUILTINS ? NULL : &table });
}

static void begin_call(uint64_t link, uint64_t pc)
{
	begin_thread(CALLERS_FP - 64, CALLERS_FP, link);
	thread.registers[ARM64_PC] = pc;
	thread.registers[1] = thread.registers[CONTEXT_REGISTER] = OBJECT;
	*stack_at(CALLERS_FP + WORD) = BUILTINS + 2 * RETURN_OFFSET;
	*stack_at(CALLERS_FP - V8_CONTEXT_SLOT) = *stack_at(CALLERS_FP - V8_FUNCTION_SLOT) = OBJECT;
}

/* From the interpreter, and from generated code. */
static void run(uint64_t pc, const uint32_t *code, size_t n)
{
	for (uint64_t link = GENERATED + RETURN_OFFSET; link <= BUILTINS + RETURN_OFFSET;
	     link += BUILTINS - GENERATED) {
		begin_call(link, pc);
		for (size_t i = 0; i < n; execute(code[i++])) {
			/* The path that a SKIP() takes is the one that makes a frame. */
			if (i && code[i - 1] == SKIP(2)) {
				i += 2;
				thread.registers[ARM64_PC] += 2ULL * STEP;
			}
			struct frame_state frame = take_sample(code + i, n - i);
			if (step_from(&frame) != GUIDED_TO_CALLER || frame.pc != link ||
			    fp_of(&frame) != CALLERS_FP)
				fail_msg("at instruction %zu the caller is %#" PRIx64, i, frame.pc);
		}
	}
}

static void optimised_code_from_its_check_to_its_return(UNUSED void **state)
{
	run(GENERATED, CODE(WORK, SKIP(2), WORK, BR(17), ENTER, PUSH(1, CONTEXT_REGISTER, 16),
			    LONG_WORK, CALL, LONG_WORK, LEAVE, WORK, POP_ARGUMENTS, RET));
}

static void a_signed_return_address(UNUSED void **state)
{
	run(GENERATED, CODE(SIGN, ENTER, PUSH(1, CONTEXT_REGISTER, 16), CALL, LONG_WORK, LEAVE,
			    AUTHENTICATE, RET));
}

static void baseline_code_keeps_its_frame_as_it_jumps_to_a_builtin(UNUSED void **state)
{
	run(GENERATED, CODE(ENTER, CALL, PUSH(1, CONTEXT_REGISTER, 16), WORK, BR(17)));
}

static void a_builtin_that_makes_a_frame_only_for_a_call(UNUSED void **state)
{
	run(BUILTINS, CODE(WORK, ADD(16, 0, 38), PUSH(XZR, 16, 32), STP(FP, LR, 16),
			   ADD(FP, SP, 16), CALL, WORK, LEAVE, WORK, BR(17)));
}

static void code_above_a_frame_that_is_not_v8s_is_left_to_the_unwinder(UNUSED void **state)
{
	begin_call(BUILTINS + RETURN_OFFSET, BUILTINS);
	*stack_at(CALLERS_FP - V8_CONTEXT_SLOT) = STACK_BOTTOM;
	struct frame_state frame = take_sample(CODE(WORK, RET));
	assert_int_equal(step_from(&frame), GUIDED_BY_GUESS);
}

static void a_check_is_any_conditional_branch(UNUSED void **state)
{
	int64_t distance;
	assert_true(v8_decode_branch((const void *)&(uint32_t){ SKIP(5) }, &distance));
	assert_int_equal(distance, 20);
	assert_true(v8_decode_branch((const void *)&(uint32_t){ BRANCH }, &distance));
	assert_int_equal(distance, 508);
	assert_false(v8_decode_branch((const void *)&(uint32_t){ CALL }, &distance));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(optimised_code_from_its_check_to_its_return),
		cmocka_unit_test(a_signed_return_address),
		cmocka_unit_test(baseline_code_keeps_its_frame_as_it_jumps_to_a_builtin),
		cmocka_unit_test(a_builtin_that_makes_a_frame_only_for_a_call),
		cmocka_unit_test(code_above_a_frame_that_is_not_v8s_is_left_to_the_unwinder),
		cmocka_unit_test(a_check_is_any_conditional_branch),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
