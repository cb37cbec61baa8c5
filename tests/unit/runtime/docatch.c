/* The ways in which compilers have Perl's pp_entertry() hand itself to docatch(). */
#include <setjmp.h>
#include <stdarg.h>

#include "runtime/perl/docatch.h"

#include <cmocka.h>

#define ADDRESS 0x401000
#define FIND(bytes) perl_find_docatch(reader_over(bytes, sizeof(bytes) - 1), ADDRESS)
/* A call of another function, and a return. */
#define OTHER_PATH "\xe8\x00\x01\x00\x00\xc3"

static void its_address_may_be_relative_absolute_or_in_a_slot(UNUSED void **state)
{
	/* lea rsi; pop rbx; jmp */
	assert_int_equal(FIND(OTHER_PATH "\x48\x8d\x35\xf3\xff\xff\xff\x5b\xe9\x00\x10\x00\x00"),
			 ADDRESS + 19 + 0x1000);
	/* mov edi; add rsp; jmp */
	assert_int_equal(
		FIND(OTHER_PATH "\xbf\x00\x10\x40\x00\x48\x83\xc4\x08\xe9\x00\xf0\xff\xff"),
		ADDRESS + 20 - 0x1000);
	/* mov rsi; mov rdi, rbx; call */
	assert_int_equal(
		FIND(OTHER_PATH "\x48\x8b\x35\x00\x00\x20\x00\x48\x89\xdf\xe8\x00\x10\x00\x00"),
		ADDRESS + 21 + 0x1000);
}

static void other_calls_are_not_taken(UNUSED void **state)
{
	assert_int_equal(FIND(""), 0);
	assert_int_equal(FIND(OTHER_PATH), 0);
	/* Another address is passed. */
	assert_int_equal(FIND("\x48\x8d\x35\x00\x00\x20\x00\xe9\x00\x10\x00\x00"), 0);
	/* A variable is loaded, and followed. */
	assert_int_equal(FIND("\x48\x8b\x3d\x00\x00\x20\x00\x48\x8b\x7f\x30" OTHER_PATH), 0);
	/* The code ends within the jump. */
	assert_int_equal(FIND("\xbf\x00\x10\x40\x00\xe9\x00\x10"), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(its_address_may_be_relative_absolute_or_in_a_slot),
		cmocka_unit_test(other_calls_are_not_taken),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
