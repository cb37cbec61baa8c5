/*
 * Holds the unwinder to the true stack, and to the tracker's walk, at every instruction of code
 * that no compiler wrote: the assembly of real libraries, and what leaves several frames at once.
 */
#include "../../support/true_stack.h"
#include "../object/workshop.h"

static char programs[PATH_MAX];

/* @most_cut is in steps. */
static void check_scene(char *program, char *scene, unsigned most_cut)
{
	struct tracee tracee;
	tracee_start(&tracee, (char *[]){ program, scene, NULL });
	ptrace(PTRACE_CONT, tracee.pid, NULL, NULL);
	assert_int_equal(tracee_wait(&tracee), SIGTRAP);
	struct tally tally = step_to_end(&tracee, UNWIND_VERIFY, NULL);
	tracee_end(&tracee);
	fprintf(stderr, "# %s %s: %u steps, %u complete\n", program, scene, tally.steps,
		tally.complete);

	assert_true(tally.steps > 100);
	assert_int_equal(tally.wrong, 0);
	assert_int_equal(tally.compared, tally.steps);
	assert_int_equal(tally.disagreed, 0);
	assert_in_range(tally.steps - tally.complete, 0, most_cut);
}

static int set_up(void **state)
{
	if (!realpath("tests/system/programs", programs) || workshop_enter(state) < 0)
		return -1;
	shell("gcc -O1 -fno-builtin -o libraries %s/libraries.c -lcrypto -lgmp -lgcrypt -lnettle -lturbojpeg -lzstd -Wl,-z,now",
	      programs);
	return setenv("STEPPED", "1", true);
}

static void openssl(UNUSED void **state)
{
	check_scene("./libraries", "openssl_ciphers", 0);
	check_scene("./libraries", "openssl_hashes", 0);
	check_scene("./libraries", "openssl_numbers", 0);
}

/* Setting up a JPEG takes too many steps, so that is left to detours.bats, which samples. */
static void other_libraries(UNUSED void **state)
{
	char *scenes[] = { "gmp", "gcrypt", "nettle", "zstd", "strings" };
	for (size_t i = 0; i < ARRAY_SIZE(scenes); i++)
		check_scene("./libraries", scenes[i], 0);
}

/* Only the last instructions of each switch have no stack to show. */
static void check_escapes(const char *flags)
{
	shell("g++ %s -fno-optimize-sibling-calls -o escapes %s/escapes.cc -Wl,-z,now", flags,
	      programs);
	check_scene("./escapes", "by_throw", 90);
	check_scene("./escapes", "by_longjmp", 5);
	check_scene("./escapes", "by_setcontext", 20);
	check_scene("./escapes", "by_swapcontext", 20);
}

static void exceptions_and_jumps(UNUSED void **state)
{
	check_escapes("-O2");
}

static void the_same_with_frame_pointers(UNUSED void **state)
{
	check_escapes("-O2 -fno-omit-frame-pointer -D_FORTIFY_SOURCE=2");
}

static void a_panic_in_rust(UNUSED void **state)
{
	shell("rustc -O -o panics %s/panics.rs", programs);
	check_scene("./panics", "", 90);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(openssl),
		cmocka_unit_test(other_libraries),
		cmocka_unit_test(exceptions_and_jumps),
		cmocka_unit_test(the_same_with_frame_pointers),
		cmocka_unit_test(a_panic_in_rust),
	};
	return cmocka_run_group_tests(tests, set_up, workshop_leave);
}
