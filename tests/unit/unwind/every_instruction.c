/*
 * Single-steps real programs from their first instruction, keeps the true stack by watching calls
 * and returns, and compares the unwinder with it at every step.
 */
#include <setjmp.h>
#include <stdarg.h>

#include "../../support/tracee.h"

#include <cmocka.h>

enum {
	MAX_CALLS = 256
};

struct true_stack {
	struct {
		uint64_t return_address, slot;
	} calls[MAX_CALLS];
	size_t n;
};

struct tally {
	unsigned steps, complete, wrong, disagreed;
};

static void follow_step(struct true_stack *truth, const struct tracee *tracee,
			const struct snapshot *before, const struct snapshot *after)
{
	const struct architecture *machine = after->architecture;
	uint64_t sp = after->registers[machine->sp], old_pc = before->registers[machine->pc],
		 top = 0;
	while (truth->n && truth->calls[truth->n - 1].slot < sp)
		truth->n--;
	tracee_read(tracee, sp, &top, machine->word_size);
	if (sp == before->registers[machine->sp] - machine->word_size && top > old_pc &&
	    top - old_pc < 16 && after->registers[machine->pc] - old_pc > top - old_pc) {
		assert_true(truth->n < MAX_CALLS);
		truth->calls[truth->n].return_address = top;
		truth->calls[truth->n++].slot = sp;
	}
}

static bool is_true(const struct unwind_result *result, const struct true_stack *truth)
{
	if (result->n_frames > truth->n + 1 ||
	    (result->stop == UNWIND_COMPLETE && result->n_frames != truth->n + 1))
		return false;
	for (size_t i = 1; i < result->n_frames; i++) {
		const struct tracee_code *code = result->frames[i].owner;
		if (!code || result->frames[i].address + code->region.bias + 1 !=
				     truth->calls[truth->n - i].return_address)
			return false;
	}
	return true;
}

/* Functions that never return keep theirs, for nothing could be read from their code. */
static void drop_rules(const struct code_region *region)
{
	if (!region)
		abort();
	struct indexed_section *index = &region->table->cfi.eh_frame;
	struct frame_entry *entries = (struct frame_entry *)index->entries;
	size_t n_kept = 0;
	for (size_t i = 0; i < index->n_entries; i++)
		if (x86_infer_rule(region, index->section.address + entries[i].start, false).kind !=
		    RULE_OFFSET)
			entries[n_kept++] = entries[i];
	assert_true(n_kept < index->n_entries / 5);
	/* libdw searches the whole array. */
	for (size_t i = n_kept; i < index->n_entries; i++)
		entries[i] = entries[n_kept - 1];
}

static struct tally step_through(char *const *command, enum unwind_mode mode, bool without_tables)
{
	static uint8_t stack[TRACEE_MAX_STACK];
	struct tracee tracee;
	tracee_start(&tracee, command);
	uint64_t busy_tag;
	struct unwinder *unwinder = unwinder_new(&busy_tag);
	struct true_stack truth = { 0 };
	struct tally tally = { 0 };

	for (struct snapshot now = tracee_snapshot(&tracee, stack);;) {
		struct code_region region;
		if (tracee_find_code(&tracee, now.registers[now.architecture->pc], &region) ==
		    REGION_UNMAPPED) {
			tracee_load_code(&tracee);
			if (without_tables)
				drop_rules(&tracee.code.items[0].region);
		}

		struct unwind_result result;
		assert_int_equal(unwind(unwinder, mode, &now,
					&(struct code_map){ tracee_find_code, &tracee }, &result),
				 0);
		tally.steps++;
		tally.complete += result.stop == UNWIND_COMPLETE;
		tally.disagreed += result.comparison == COMPARISON_DISAGREED;
		/* On i386, _start calls a few bytes within itself, and its table rightly ignores
		 * that. */
		bool is_in_start =
			result.n_frames == 1 && truth.n == 1 && now.architecture->word_size == 4;
		if (!is_in_start && !is_true(&result, &truth) && tally.wrong++ < 10)
			fprintf(stderr, "wrong at %#lx: %zu frames of %zu, %s\n",
				result.frames[0].address, result.n_frames, truth.n + 1,
				unwind_stop_name(result.stop));

		ptrace(PTRACE_SINGLESTEP, tracee.pid, NULL, NULL);
		if (!tracee_wait(&tracee))
			break;
		struct snapshot before = now;
		now = tracee_snapshot(&tracee, stack);
		follow_step(&truth, &tracee, &before, &now);
	}
	unwinder_free(unwinder);
	tracee_end(&tracee);
	fprintf(stderr, "# %s: %u steps, %u complete\n", command[0], tally.steps, tally.complete);
	assert_true(tally.steps > 1000);
	return tally;
}

/* Compiles the program below, and steps through it. */
static struct tally step_through_built(const char *compiler, enum unwind_mode mode,
				       bool without_tables)
{
	static const char source[] =
		"#include <alloca.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <time.h>\n"
		"static int order(const void *a, const void *b) { return *(int *)a - *(int *)b; }\n"
		"int main(int argc, char **argv) {\n"
		"  _Alignas(64) int numbers[8] = { 3, 1, 4, 1, 5, 9, 2, argc };\n"
		"  char *text = alloca(64 + argc);\n"
		"  qsort(numbers, 8, sizeof(int), order);\n"
		"  snprintf(text, 64, \"%d %s %ld\", numbers[3], argv[0], (long)time(0));\n"
		"  free(realloc(malloc(*text), 4000));\n"
		"}\n";
	char program[] = "/tmp/profd-steps.XXXXXX", command[256];
	close(mkstemp(program));
	snprintf(command, sizeof(command), "%s -O2 -fno-builtin -x c - -o %s", compiler, program);
	FILE *input = popen(command, "w");
	fputs(source, input);
	assert_int_equal(pclose(input), 0);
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
