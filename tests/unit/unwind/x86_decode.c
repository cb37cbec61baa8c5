#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include "unwind/arch/x86_decode.h"

#include <cmocka.h>

/* Every instruction that objdump finds in @path must have the length that it says. */
static void expect_objdumps_lengths(const char *compiler, bool is_64_bit)
{
	char command[256];
	snprintf(command, sizeof(command),
		 "objdump -d -j .text --insn-width=16 \"$(%s -print-file-name=libc.so.6)\"",
		 compiler);
	FILE *listing = popen(command, "r");
	unsigned n = 0;
	for (char line[512]; fgets(line, sizeof(line), listing);) {
		char *hex = strstr(line, ":\t"), *text = hex ? strchr(hex + 2, '\t') : NULL;
		if (!text || strstr(text, "(bad)"))
			continue;
		*text++ = '\0';
		uint8_t code[32] = { 0 };
		size_t size = 0;
		for (char *next = hex + 2; *next && *next != ' '; next += *next == ' ')
			code[size++] = strtoul(next, &next, 16);
		/* objdump joins fwait to the instruction after it. */
		size_t skip = code[0] == 0x9b && size > 1;
		struct x86_instruction instruction;
		if (!x86_decode(code + skip, sizeof(code) - skip, is_64_bit, &instruction) ||
		    instruction.size != size - skip)
			fail_msg("%u bytes for%s %s", instruction.size, hex + 1, text);
		assert_false(x86_decode(code + skip, size - skip - 1, is_64_bit, &instruction));
		n++;
	}
	assert_int_equal(pclose(listing), 0);
	assert_true(n > 100000);
}

static void lengths_agree_with_objdump_on_x86_64(UNUSED void **state)
{
	expect_objdumps_lengths("gcc", true);
}

static void lengths_agree_with_objdump_on_i386(UNUSED void **state)
{
	expect_objdumps_lengths("gcc -m32", false);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lengths_agree_with_objdump_on_x86_64),
		cmocka_unit_test(lengths_agree_with_objdump_on_i386),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
