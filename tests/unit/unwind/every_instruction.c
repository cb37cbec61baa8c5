/* Holds the unwinder to the true stack of real programs, from their first instruction on. */
#include <setjmp.h>
#include <stdarg.h>

#include "../../support/true_stack.h"

#include <cmocka.h>

/* Functions that never return keep theirs, for nothing could be read from their code. */
static void drop_rules(struct tracee *tracee)
{
	if (!tracee->code.n)
		abort();
	const struct code_region *region = &tracee->code.items[0].region;
	struct indexed_section *table = &region->table->cfi.eh_frame;
	size_t n_kept = 0;
	ARRAY_FOR_EACH(entry, &table->index.entries) {
		uint64_t start = table->section.address + entry->start;
		if (region->table->architecture->infer_rule(region, start, false).kind ==
		    RULE_OFFSET)
			entry->size = 0;
		n_kept += entry->size != 0;
	}
	assert_true(n_kept < table->index.entries.n / 5);
}

static struct tally step_through(char *const *command, enum unwind_mode mode, bool without_tables)
{
	struct tracee tracee;
	tracee_start(&tracee, command);
	struct tally tally = step_to_end(&tracee, mode, without_tables ? drop_rules : NULL);
	tracee_end(&tracee);
	fprintf(stderr, "# %s: %u steps, %u complete\n", command[0], tally.steps, tally.complete);
	assert_true(tally.steps > 1000);
	return tally;
}

static struct tally step_through_built(const char *compiler, enum unwind_mode mode,
				       bool without_tables)
{
	char program[] = "/tmp/profd-steps.XXXXXX", command[256];
	close(mkstemp(program));
	snprintf(command, sizeof(command),
		 "%s -O2 -fno-builtin tests/system/programs/ordinary.c -o %s", compiler, program);
	assert_int_equal(system(command), 0);
	struct tally tally = step_through((char *[]){ program, NULL }, mode, without_tables);
	unlink(program);
	return tally;
}

static void cached_rules_give_the_true_stack_and_agree_with_the_tracker(UNUSED void **state)
{
	struct tally tally = step_through_built("gcc", UNWIND_VERIFY, false);
	assert_int_equal(tally.wrong, 0);
	assert_int_equal(tally.disagreed, 0);
	assert_true(tally.complete >= tally.steps * 0.999);
}

static void so_they_do_on_i386(UNUSED void **state)
{
	struct tally tally = step_through_built("gcc -m32 -static", UNWIND_VERIFY, false);
	assert_int_equal(tally.wrong, 0);
	assert_int_equal(tally.disagreed, 0);
	assert_true(tally.complete >= tally.steps * 0.99);
}

static void the_tracker_alone_gives_no_wrong_frame(UNUSED void **state)
{
	struct tally tally = step_through_built("gcc -static", UNWIND_LIBDWFL, false);
	assert_int_equal(tally.wrong, 0);
	assert_true(tally.complete >= tally.steps * 0.9);
}

static void musl_which_has_no_tables_is_unwound_from_its_code(UNUSED void **state)
{
	struct tally tally = step_through_built("musl-gcc -static", UNWIND_FAST, false);
	assert_int_equal(tally.wrong, 0);
	assert_true(tally.complete >= tally.steps * 0.97);
}

static void with_its_tables_taken_away_glibc_gives_no_wrong_frame(UNUSED void **state)
{
	struct tally tally = step_through_built("gcc -static", UNWIND_FAST, true);
	assert_int_equal(tally.wrong, 0);
	assert_true(tally.complete >= tally.steps / 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cached_rules_give_the_true_stack_and_agree_with_the_tracker),
		cmocka_unit_test(so_they_do_on_i386),
		cmocka_unit_test(the_tracker_alone_gives_no_wrong_frame),
		cmocka_unit_test(musl_which_has_no_tables_is_unwound_from_its_code),
		cmocka_unit_test(with_its_tables_taken_away_glibc_gives_no_wrong_frame),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
