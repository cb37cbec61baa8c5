#include "../object/workshop.h"
#include "unwind/arch/x86.h"

#define CODE(bytes) bytes, sizeof(bytes) - 1
#define HOTSPOT_SAVE "\x48\x89\x6c\x24\x10" /* mov [rsp + 16], rbp */
#define SET_BP "\x48\x8b\xec"
#define ADD_BP "\x48\x83\xc5\x10"
#define CALL "\xe8\0\0\0\0"

enum {
	HAS_FRAME = 0
};

static void finds_the_return_address_before_and_after_a_frame(UNUSED void **state)
{
	static const struct {
		const char *code;
		size_t size;
		int base, offset;
	} cases[] = {
		{ CODE("\x55\x48\x89\xe5"), X86_64_SP, 8 },
		{ CODE("\x48\x89\xe5\x56"), X86_64_SP, 16 },
		{ CODE("\x89\x84\x24\x00\xc0\xfe\xff\x55" SET_BP "\x48\x83\xec\x30"), X86_64_SP,
		  8 },
		{ CODE("\x48\x81\xec\x18\0\0\0" HOTSPOT_SAVE SET_BP ADD_BP), X86_64_SP, 8 },
		{ CODE(HOTSPOT_SAVE SET_BP ADD_BP), X86_64_SP, 32 },
		{ CODE(ADD_BP "\x90"), X86_64_BP, 32 },
		{ CODE("\x49\x3b\xa7\x40\x03\0\0\x0f\x87\x01\0\0\0\xc3"), X86_64_SP, 8 },
		{ CODE("\xc2\x08\0"), X86_64_SP, 8 },
		{ CODE("\x5d\xc3"), .offset = HAS_FRAME },
		{ CODE("\x48\x83\xc4\x10\x5d\xc3"), .offset = HAS_FRAME },
		{ CODE("\x48\x8b\xe5\x5d\xc3"), .offset = HAS_FRAME },
		{ CODE("\xc9\xc3"), .offset = HAS_FRAME },
		{ CODE("\x55" CALL "\xc3"), .offset = HAS_FRAME },
		{ CODE("\x41\x55\xc3"), .offset = HAS_FRAME },
		{ CODE("\xeb\xfe\x55\x48\x89\xe5"), .offset = HAS_FRAME },
		{ CODE(""), .offset = HAS_FRAME },
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct snapshot snapshot = { .architecture = architecture_of(EM_X86_64) };
		memcpy(snapshot.code, cases[i].code, cases[i].size);
		struct rule rule;
		bool is_frameless = x86_jit_frameless_rule(&snapshot, &rule);
		if (is_frameless
			    ? rule.base_register != cases[i].base || rule.offset != cases[i].offset
			    : cases[i].offset != HAS_FRAME)
			fail_msg("case %zu gave %d", i, is_frameless ? rule.offset : HAS_FRAME);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(finds_the_return_address_before_and_after_a_frame),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
