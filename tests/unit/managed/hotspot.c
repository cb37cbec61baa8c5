#include "../../support/images/jvm_image.h"
#include "asking.h"
#include "managed/hotspot/instructions_x86.h"

#define TOTAL "com.acme.Cart.total (com/acme/Cart.java:"
#define PRICE "com.acme.Item.price (com/acme/Item.java:"

static const struct place_key leaf = { .kind = QUESTION_LEAF },
			      caller = { .kind = QUESTION_CALLER };

static struct jvm_image start_jvm(unsigned release)
{
	start_reading();
	return jvm_image(&image, release);
}

static void every_release_gives_inlined_methods_lines_and_ranges(UNUSED void **state)
{
	static const unsigned releases[] = { 8, 11, 17, 21, 23, 25 };
	for (size_t i = 0; i < ARRAY_SIZE(releases); i++) {
		uint64_t code = start_jvm(releases[i]).method->code.code_begin;
		assert_string_equal(ask(caller, code + JVM_OWN_CALL), TOTAL "41)");
		assert_int_equal(answer.frame_bytes, JVM_FRAME_BYTES);
		assert_int_equal(head.layout.hotspot.position_slot, releases[i] == 8 ? 7 : 8);
		assert_string_equal(ask(caller, code + JVM_INLINED_CALL), PRICE "43) " TOTAL "41)");

		assert_string_equal(ask(leaf, code + JVM_OWN_CALL + 4), PRICE "43) " TOTAL "41)");
		assert_int_equal(answer.before, 4);
		assert_int_equal(answer.after, JVM_INLINED_CALL - JVM_OWN_CALL - 5);
		assert_string_equal(ask(leaf, code + JVM_ENTRY - 1), TOTAL "0)");
		assert_int_equal(answer.frame_bytes, 0);

		assert_string_equal(ask(caller, code + JVM_DEOPT_HANDLER), "");
		assert_int_equal(answer.kind, CODE_DEOPTIMISED);
		assert_int_equal(answer.offset, 16);
	}
}

static void a_return_address_follows_a_call_or_a_poll(UNUSED void **state)
{
	struct jvm_image jvm = start_jvm(21);
	uint64_t code = jvm.method->code.code_begin;
	assert_string_equal(ask(caller, code + JVM_UNLISTED_CALL), TOTAL "0)");
	assert_int_equal(answer.offset, 16);
	assert_string_equal(ask(caller, code + JVM_OWN_CALL + 3), TOTAL "41)");
	assert_string_equal(ask(caller, code + JVM_OWN_CALL + 12), "");
	assert_int_equal(answer.kind, CODE_NONE);
	ask(caller, jvm.stub->code.code_begin + JVM_OWN_CALL);
	assert_int_equal(answer.kind, CODE_FROZEN);
}

static void code_that_is_replaced_or_freed_is_not_taken_for_the_old(UNUSED void **state)
{
	struct jvm_blob *blob = start_jvm(17).method;
	struct question question = { caller, .address = blob->code.code_begin + JVM_OWN_CALL };
	ask_question(question);
	question.known_code = answer.code;
	ask_question(question);
	assert_int_equal(answer.kind, CODE_UNCHANGED);
	blob->code.compile_id++;
	ask_question(question);
	assert_int_equal(answer.kind, CODE_FUNCTION);
	blob->is_used = 0;
	ask_question(question);
	assert_int_equal(answer.kind, CODE_NONE);
}

static const char *ask_method(const struct jvm_image *jvm, const char *class, const char *name)
{
	return ask((struct place_key){ jvm_method(jvm, class, name, "A.java"),
				       .kind = QUESTION_INTERPRETED },
		   0);
}

static void lambdas_and_hidden_classes_lose_what_differs_between_runs(UNUSED void **state)
{
	struct jvm_image jvm = start_jvm(17);
	static const char *const names[][2] = {
		{ "a/Job$$Lambda$14", "a.Job$$Lambda.run (a/A.java:40)" },
		{ "a/Job$$Lambda$14+0x0000000800c03000", "a.Job$$Lambda.run (a/A.java:40)" },
		{ "a/Job$$Lambda/0x00007f5c0c000a00", "a.Job$$Lambda.run (a/A.java:40)" },
		{ "a/LambdaForm$MH+0x0000000800c01400", "a.LambdaForm$MH.run (a/A.java:40)" },
		{ "a/Form/0x00007f5c0c000a00", "a.Form.run (a/A.java:40)" },
		{ "Facade0xface", "Facade0xface.run (A.java:40)" },
		{ "Job$1", "Job$1.run (A.java:40)" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		assert_string_equal(ask_method(&jvm, names[i][0], "run"), names[i][1]);
}

static void modified_utf8_becomes_utf8(UNUSED void **state)
{
	struct jvm_image jvm = start_jvm(17);
	assert_string_equal(ask_method(&jvm, "Größe", "漢"), "Größe.漢 (A.java:40)");
	assert_string_equal(ask_method(&jvm, "A", "\xed\xa0\xbd\xed\xb8\x80"), "A.😀 (A.java:40)");
	assert_string_equal(ask_method(&jvm, "A", "x\xc0\x80y\xed\xa0\xbd"),
			    "A.x\ufffdy\ufffd (A.java:40)");
}

static void names_are_read_again_once_a_class_has_been_unloaded(UNUSED void **state)
{
	struct jvm_image jvm = start_jvm(17);
	size_t size = image.size;
	assert_string_equal(ask_method(&jvm, "Old", "run"), "Old.run (A.java:40)");
	image.size = size;
	++*jvm.n_unloaded;
	assert_string_equal(ask_method(&jvm, "New", "run"), "New.run (A.java:40)");
}

static void a_scope_that_is_its_own_caller_gives_nothing(UNUSED void **state)
{
	struct jvm_code *code = &start_jvm(17).method->code;
	code->scope_bytes[1] = 1;
	assert_string_equal(ask(caller, code->code_begin + JVM_OWN_CALL), "");
	assert_int_equal(answer.kind, CODE_NONE);
}

/* The worker asks nothing for seconds of a version that is unknown. */
static void a_jvm_that_is_still_being_loaded_is_not_of_an_unknown_version(UNUSED void **state)
{
	struct jvm_image jvm = start_jvm(17);
	uint64_t table = *jvm.structs, call_stub_return = *jvm.call_stub_return;
	*jvm.structs = *jvm.call_stub_return = 0;
	assert_int_equal(ask_status(), READING_TOO_EARLY);
	*jvm.structs = table;
	assert_int_equal(ask_status(), READING_TOO_EARLY);
	*jvm.call_stub_return = call_stub_return;
	assert_int_equal(ask_status(), READING_READY);

	start_reading();
	*jvm.structs += 32; /* past the first row */
	assert_int_equal(ask_status(), READING_UNKNOWN_VERSION);
}

#define BANG "\x89\x84\x24\x00\xc0\xfe\xff" /* mov [rsp - 0x14000], eax */
#define PUSH_BP "\x55"
#define SUB_32 "\x48\x83\xec\x20"
#define SUB_40 "\x48\x81\xec\x28\x00\x00\x00"
#define SAVE_BP "\x48\x89\x6c\x24\x20" /* mov [rsp + 32], rbp */
#define WORK "\x8b\x46\x0c"	       /* mov eax, [rsi + 12] */
#define ADD_32 "\x48\x83\xc4\x20"
#define POP_BP "\x5d"
#define POLL "\x49\x3b\xa7\x40\x03\x00\x00\x0f\x87\x01\x00\x00\x00" /* cmp rsp, [r15 + N]; ja */
#define RETURN "\xc3"
#define JUMP "\xeb\x10"
#define CALL "\xe8\x00\x01\x00\x00"

#define EXPECT_SHAPE(code, wanted_stage, wanted_bytes)                                \
	do {                                                                          \
		struct frame_shape shape =                                            \
			hotspot_frame_shape(reader_over(code, sizeof(code) - 1), 48); \
		assert_int_equal(shape.stage, wanted_stage);                          \
		assert_int_equal(shape.bytes, wanted_bytes);                          \
	} while (0)

static void each_instruction_of_a_prologue_has_its_stage(UNUSED void **state)
{
	EXPECT_SHAPE(BANG PUSH_BP SUB_32 WORK JUMP, STAGE_ABSENT, 0);
	EXPECT_SHAPE(PUSH_BP SUB_32 WORK JUMP, STAGE_ABSENT, 0);
	EXPECT_SHAPE(SUB_32 WORK JUMP, STAGE_PUSHED, 0);
	EXPECT_SHAPE(SUB_40 SAVE_BP WORK JUMP, STAGE_ABSENT, 0);
	EXPECT_SHAPE(SAVE_BP WORK JUMP, STAGE_UNSAVED, 0);
	EXPECT_SHAPE(WORK JUMP, STAGE_BUILT, 0);
}

static void so_has_each_of_an_epilogue(UNUSED void **state)
{
	EXPECT_SHAPE(WORK ADD_32 POP_BP POLL RETURN, STAGE_BUILT, 0);
	EXPECT_SHAPE(ADD_32 POP_BP POLL RETURN, STAGE_BUILT, 0);
	EXPECT_SHAPE(POP_BP POLL RETURN, STAGE_PUSHED, 0);
	EXPECT_SHAPE(POLL RETURN, STAGE_ABSENT, 0);
	EXPECT_SHAPE(RETURN, STAGE_ABSENT, 0);
}

static void what_was_pushed_around_a_call_counts(UNUSED void **state)
{
	EXPECT_SHAPE("\x50\x51" CALL "\x59\x58" JUMP, STAGE_BUILT, 0);
	EXPECT_SHAPE("\x51" CALL "\x59\x58" JUMP, STAGE_BUILT, 8);
	EXPECT_SHAPE("\x59\x58" ADD_32 POP_BP RETURN, STAGE_BUILT, 16);
	/* C2 moves arguments by a push and a pop, both in memory. */
	EXPECT_SHAPE("\x48\x8f\x04\x24" CALL ADD_32 POP_BP RETURN, STAGE_BUILT, 8);
	/* r13 shares its opcodes with the frame pointer. */
	EXPECT_SHAPE("\x41\x5d" JUMP, STAGE_BUILT, 8);
	EXPECT_SHAPE("\x41\x55\x41\x5d" JUMP, STAGE_BUILT, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_release_gives_inlined_methods_lines_and_ranges),
		cmocka_unit_test(a_return_address_follows_a_call_or_a_poll),
		cmocka_unit_test(code_that_is_replaced_or_freed_is_not_taken_for_the_old),
		cmocka_unit_test(lambdas_and_hidden_classes_lose_what_differs_between_runs),
		cmocka_unit_test(modified_utf8_becomes_utf8),
		cmocka_unit_test(names_are_read_again_once_a_class_has_been_unloaded),
		cmocka_unit_test(a_scope_that_is_its_own_caller_gives_nothing),
		cmocka_unit_test(a_jvm_that_is_still_being_loaded_is_not_of_an_unknown_version),
		cmocka_unit_test(each_instruction_of_a_prologue_has_its_stage),
		cmocka_unit_test(so_has_each_of_an_epilogue),
		cmocka_unit_test(what_was_pushed_around_a_call_counts),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
