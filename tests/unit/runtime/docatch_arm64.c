/* The ways in which pp_entertry() hands itself to docatch() on arm64, whichever machine this is. */
#include <setjmp.h>
#include <stdarg.h>

#include "runtime/perl/docatch_arm64.c" // NOLINT(bugprone-suspicious-include)

#include <cmocka.h>

#define ADDRESS 0x401200
#define FIND(...)                                                            \
	({                                                                   \
		const uint32_t code[] = { __VA_ARGS__ };                     \
		perl_find_docatch(reader_over(code, sizeof(code)), ADDRESS); \
	})
#define CALL 0x94000400 /* 0x1000 bytes on, as is the jump */
#define JUMP 0x14000400
#define RETURN 0xd65f03c0
#define PAGE(number) (0x90000000 | (number))
#define ADD(number, offset) (0x91000000 | (offset) << 10 | (number) << 5 | (number))
#define LOAD(to, base, offset) (0xf9400000 | (offset) / 8 << 10 | (base) << 5 | (to))
#define POP_RECORD 0xa8c27bfd
#define AUTHENTICATE 0xd50323bf

static void its_address_may_be_relative_or_in_a_slot(UNUSED void **state)
{
	assert_int_equal(FIND(CALL, RETURN, PAGE(1), ADD(1, 0x200), CALL), ADDRESS + 16 + 0x1000);
	assert_int_equal(FIND(CALL, RETURN, PAGE(0), POP_RECORD, ADD(0, 0x200), AUTHENTICATE, JUMP),
			 ADDRESS + 24 + 0x1000);
	assert_int_equal(FIND(CALL, RETURN, PAGE(1), LOAD(1, 1, 0xa70), JUMP),
			 ADDRESS + 16 + 0x1000);
}

static void other_calls_are_not_taken(UNUSED void **state)
{
	assert_int_equal(FIND(CALL, RETURN), 0);
	/* Another address is passed. */
	assert_int_equal(FIND(PAGE(1), ADD(1, 0x300), JUMP), 0);
	/* Its own is overwritten, or is another path's. */
	assert_int_equal(FIND(PAGE(1), ADD(1, 0x200), LOAD(1, 19, 8), JUMP), 0);
	assert_int_equal(FIND(PAGE(1), ADD(1, 0x200), RETURN, JUMP), 0);
	/* A variable's address is loaded, and followed. */
	assert_int_equal(FIND(PAGE(1), LOAD(1, 1, 0xa70), LOAD(2, 1, 0), CALL), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(its_address_may_be_relative_or_in_a_slot),
		cmocka_unit_test(other_calls_are_not_taken),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
