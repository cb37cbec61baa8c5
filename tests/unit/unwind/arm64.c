/* Holds the unwinder to the true stack of arm64's programs, at each instruction. */
#include "../../support/emulated.h"
#include "../../support/true_stack.h"
#include "../object/workshop.h"

#define MUSL "-nostdlib -static $MUSL/crt1.o $MUSL/crti.o -L$MUSL -lc -lgcc $MUSL/crtn.o"

static char qemu[PATH_MAX], root[PATH_MAX];

static void build(const char *source, const char *flags)
{
	shell("MUSL=%s/usr/lib/aarch64-linux-musl; clang --target=aarch64-linux-gnu --sysroot=%s "
	      "-fuse-ld=lld -O2 -fno-builtin -fno-optimize-sibling-calls -o program $PROGRAMS/%s %s",
	      root, root, source, flags);
}

static void drop_tables(struct tracee *tracee)
{
	ARRAY_FOR_EACH(code, &tracee->code)
		code->region.table->cfi.eh_frame.index.entries.n = 0;
}

/* With a @scene, from where the program stops itself. */
static struct tally step_through(const char *scene, enum unwind_mode mode, bool without_tables)
{
	struct tracee tracee;
	emulator_start(&tracee, qemu, root, "./program", scene);
	if (scene)
		assert_true(emulator_continue(&tracee));
	struct tally tally = step_to_end(&tracee, mode, without_tables ? drop_tables : NULL);
	tracee_end(&tracee);
	fprintf(stderr, "# %s: %u steps, %u complete\n", scene ?: "all", tally.steps,
		tally.complete);
	assert_true(tally.steps > 100);
	assert_int_equal(tally.wrong, 0);
	assert_int_equal(tally.disagreed, 0);
	return tally;
}

static void expect_complete(struct tally tally, double share)
{
	assert_in_range(tally.complete, tally.steps * share, tally.steps);
}

static void cached_rules_give_the_true_stack_and_agree_with_the_tracker(UNUSED void **state)
{
	build("ordinary.c", "");
	expect_complete(step_through("stop", UNWIND_VERIFY, false), 0.999);
}

static void signed_return_addresses_with_no_frame_pointers(UNUSED void **state)
{
	build("ordinary.c", "-static -mbranch-protection=standard -fomit-frame-pointer");
	expect_complete(step_through("stop", UNWIND_FAST, false), 0.99);
}

static void the_tracker_alone_gives_no_wrong_frame(UNUSED void **state)
{
	build("ordinary.c", "-static");
	expect_complete(step_through("stop", UNWIND_LIBDWFL, false), 0.9);
}

static void with_its_tables_taken_away_glibc_gives_no_wrong_frame(UNUSED void **state)
{
	build("ordinary.c", "-static");
	expect_complete(step_through("stop", UNWIND_FAST, true), 0.9);
}

static void musl_which_has_no_tables_is_unwound_from_its_code(UNUSED void **state)
{
	build("ordinary.c", MUSL);
	expect_complete(step_through(NULL, UNWIND_FAST, false), 0.97);
}

static void the_assembly_of_real_libraries(UNUSED void **state)
{
	build("libraries.c", "-lcrypto -lgmp -lgcrypt -lnettle -lturbojpeg -lzstd -Wl,-z,now");
	const char *scenes[] = { "openssl_hashes", "gmp" };
	for (size_t i = 0; i < ARRAY_SIZE(scenes); i++)
		expect_complete(step_through(scenes[i], UNWIND_FAST, false), 0.999);
}

/* Only the last instructions of each switch have no stack to show. */
static void exceptions_and_jumps(UNUSED void **state)
{
	build("escapes.cc", "-lstdc++ -Wl,-z,now");
	const char *scenes[] = { "by_throw", "by_longjmp", "by_setcontext", "by_swapcontext" };
	for (size_t i = 0; i < ARRAY_SIZE(scenes); i++) {
		struct tally tally = step_through(scenes[i], UNWIND_FAST, false);
		assert_in_range(tally.steps - tally.complete, 0, 90);
	}
}

static int set_up(void **state)
{
	char programs[PATH_MAX];
	if (!realpath(".deps/qemu/usr/bin/qemu-aarch64", qemu) || !realpath(".deps/arm64", root) ||
	    !realpath("tests/system/programs", programs))
		return -1;
	return workshop_enter(state) ?: setenv("PROGRAMS", programs, true) ?: setenv("STEPPED", "1", true);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cached_rules_give_the_true_stack_and_agree_with_the_tracker),
		cmocka_unit_test(signed_return_addresses_with_no_frame_pointers),
		cmocka_unit_test(the_tracker_alone_gives_no_wrong_frame),
		cmocka_unit_test(with_its_tables_taken_away_glibc_gives_no_wrong_frame),
		cmocka_unit_test(musl_which_has_no_tables_is_unwound_from_its_code),
		cmocka_unit_test(the_assembly_of_real_libraries),
		cmocka_unit_test(exceptions_and_jumps),
	};
	return cmocka_run_group_tests(tests, set_up, workshop_leave);
}
