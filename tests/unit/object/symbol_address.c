/* Finding an export, by the file's hashes or with none. */
#include "object/symbol_address.h"

#include "workshop.h"

enum {
	N_EXPORTS = 300
};

static void build(const char *flags)
{
	shell("for n in $(seq %d); do echo \".globl s$n; .set s$n, $n\"; done >a.s && "
	      "gcc -shared -nostdlib %s -o a.so a.s 2>/dev/null",
	      N_EXPORTS, flags);
}

static void expect_exports(void)
{
	CLEANUP(close_object) struct object_file *file = open_object("a.so");
	for (int n = 1; n <= 2 * N_EXPORTS; n++) {
		char name[16];
		snprintf(name, sizeof(name), "s%d", n);
		assert_int_equal(object_exported_address(file, name), n <= N_EXPORTS ? n : 0);
	}
}

static void each_is_found_whatever_the_hashes(UNUSED void **state)
{
	const char *const flags[] = { "-Wl,--hash-style=gnu", "-m32 -Wl,--hash-style=gnu",
				      "-Wl,--hash-style=sysv" };
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		build(flags[i]);
		expect_exports();
	}
}

static void hashes_that_lead_outside_their_table_are_not_used(UNUSED void **state)
{
	build("-Wl,--hash-style=gnu");
	shell("printf '\\377\\377\\377\\377' | dd of=a.so bs=1 conv=notrunc status=none "
	      "seek=$((0x$(objdump -h a.so | awk '/gnu.hash/ { print $6 }') + 8))");
	expect_exports();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_is_found_whatever_the_hashes),
		cmocka_unit_test(hashes_that_lead_outside_their_table_are_not_used),
	};
	return cmocka_run_group_tests(tests, workshop_enter, workshop_leave);
}
