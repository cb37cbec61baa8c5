#include "../../support/images/dotnet_image.h"
#include "asking.h"

static struct dotnet_image made;

static void start(unsigned release)
{
	made = dotnet_image(&image, release);
	start_reading();
}

static const char *ask_leaf(uint64_t address)
{
	return ask((struct place_key){ .kind = QUESTION_LEAF }, address);
}

static const char *ask_caller(uint64_t address)
{
	return ask((struct place_key){ .kind = QUESTION_CALLER }, address);
}

static void names_each_kind_of_code(UNUSED void **state)
{
	for (unsigned release = 8; release <= 10; release++) {
		start(release);
		assert_string_equal(ask_caller(made.compiled + AFTER_CALL),
				    "Acme.Cart.Total (Shop.dll:0)");
		assert_string_equal(ask_leaf(made.dynamic), "lambda_method1 (:0)");
		assert_int_not_equal(answer.code, 0);
		assert_string_equal(ask_leaf(made.precompiled), "Acme.Cart.Box.Open (Shop.dll:0)");
		assert_int_equal(answer.kind, CODE_FUNCTION);
		assert_int_equal(answer.code, 0);
		assert_string_equal(ask_leaf(made.handler), "Acme.Cart.Box.Open (Shop.dll:0)");
		assert_int_equal(answer.kind, CODE_HANDLER);
		assert_string_equal(ask_leaf(made.stub), "stub (:0)");
		assert_int_equal(answer.frame_bytes, 0);
	}
}

static void follows_the_prologue_and_the_epilogue(UNUSED void **state)
{
	static const struct {
		uint32_t at, frame_bytes, saved_fp, before, after;
	} cases[] = {
		{ 0, 8, 0, 0, 0 },
		{ AFTER_PUSH, 16, 16, 0, 0 },
		{ IN_BODY, 48, 16, 2, 8 },
		{ AT_POP, 24, 16, 0, 0 },
		{ AT_SECOND_POP, 16, 16, 0, 0 },
		{ AT_TAIL_JUMP, 8, 0, 0, 0 },
	};
	start(10);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		ask_leaf(made.compiled + cases[i].at);
		assert_int_equal(answer.frame_bytes, cases[i].frame_bytes);
		assert_int_equal(answer.offset, cases[i].saved_fp);
		assert_int_equal(answer.before, cases[i].before);
		assert_int_equal(answer.after, cases[i].after);
	}
}

static void tells_a_fault_from_a_call(UNUSED void **state)
{
	start(10);
	assert_string_equal(ask_caller(made.dynamic), "lambda_method1 (:0)");
	assert_int_equal(answer.frame_bytes, 8);
	/* In the middle of an instruction. */
	assert_string_equal(ask_caller(made.compiled + AFTER_CALL - 1), "");
	assert_int_equal(answer.frame_bytes, 0);
}

static void a_method_with_no_name_keeps_its_frame(UNUSED void **state)
{
	start(10);
	assert_string_equal(ask_caller(made.of_other_type + AFTER_CALL), "");
	assert_int_equal(answer.frame_bytes, 48);
	made.assembly[0] = 0;
	assert_string_equal(ask_caller(made.compiled + AFTER_CALL), "");
	assert_int_equal(answer.frame_bytes, 48);
}

static void reads_again_only_what_may_be_unloaded(UNUSED void **state)
{
	start(10);
	assert_string_equal(ask_leaf(made.compiled), "Acme.Cart.Total (Shop.dll:0)");
	assert_string_equal(ask_leaf(made.precompiled), "Acme.Cart.Box.Open (Shop.dll:0)");
	*(char *)memmem(made.assembly, ASSEMBLY_BYTES, "Cart", 4) = 'P';
	assert_string_equal(ask_leaf(made.compiled), "Acme.Part.Total (Shop.dll:0)");
	assert_string_equal(ask_leaf(made.precompiled), "Acme.Cart.Box.Open (Shop.dll:0)");
}

static void refuses_what_it_does_not_know(UNUSED void **state)
{
	static const char *const versions[] = { "@(#)Version 7.0.1", "@(#)Version 11.0.1",
						"@(#)Version N/A" };
	for (size_t i = 0; i < ARRAY_SIZE(versions); i++) {
		start(10);
		memcpy(made.version, versions[i], strlen(versions[i]) + 1);
		assert_int_equal(ask_status(), READING_UNKNOWN_VERSION);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_each_kind_of_code),
		cmocka_unit_test(follows_the_prologue_and_the_epilogue),
		cmocka_unit_test(tells_a_fault_from_a_call),
		cmocka_unit_test(a_method_with_no_name_keeps_its_frame),
		cmocka_unit_test(reads_again_only_what_may_be_unloaded),
		cmocka_unit_test(refuses_what_it_does_not_know),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
