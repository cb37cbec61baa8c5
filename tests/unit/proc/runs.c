#include "proc/runs.h"

#include <setjmp.h>
#include <stdarg.h>

#include "base/clock.h"

#include <cmocka.h>

static __u32 known[N_KNOWN_RUNS];

/* A process starts at the time that is its pid. */
static struct run *apply(struct runs *runs, enum run_kind kind, uint32_t pid, uint32_t parent,
			 uint64_t exec_count, const char *program)
{
	struct run_record record = { .time_ns = NS_PER_S,
				     .kind = kind,
				     .start_ns = pid,
				     .exec_count = exec_count,
				     .task.pid = pid,
				     .parent = { parent, parent, .comm = "comm: title" } };
	struct run_names names;
	snprintf(names.program, sizeof(names.program), "%s", program);
	snprintf(names.arguments, sizeof(names.arguments), "--for %s", program);
	return runs_apply(runs, &record, &names);
}

static void expect(const struct run *run, const char *program, const char *parent)
{
	assert_non_null(run);
	assert_string_equal(run->program, program);
	assert_string_equal(run->parent, parent);
}

static void a_fork_inherits_and_an_exec_keeps_the_parent(UNUSED void **state)
{
	struct runs runs = { .known = known };
	expect(apply(&runs, RUN_SEEN, 1, 0, 1, "make"), "make", "comm");
	struct run *forked = run_ref(apply(&runs, RUN_FORK, 2, 1, 1, ""));
	apply(&runs, RUN_EXEC, 1, 0, 2, "other");
	expect(apply(&runs, RUN_EXEC, 2, 1, 2, "cc"), "cc", "make");
	expect(apply(&runs, RUN_SEEN, 2, 1, 2, "overwritten"), "cc", "make");
	expect(apply(&runs, RUN_SEEN, 2, 1, 3, "unheard"), "unheard", "make");
	expect(forked, "make", "make");
	run_unref(forked);
	runs_release(&runs);
}

static void arguments_are_kept_only_if_asked_and_a_fork_inherits_them(UNUSED void **state)
{
	struct runs runs = { .known = known };
	assert_string_equal(apply(&runs, RUN_EXEC, 1, 0, 1, "init")->arguments, "");
	runs.keeps_arguments = true;
	assert_string_equal(apply(&runs, RUN_EXEC, 2, 1, 1, "make")->arguments, "--for make");
	assert_string_equal(apply(&runs, RUN_FORK, 3, 2, 1, "")->arguments, "--for make");
	assert_string_equal(apply(&runs, RUN_EXEC, 3, 2, 2, "cc")->arguments, "--for cc");

	/* As when root's server forks, and the child gives up its privileges. */
	struct run_record other = { .kind = RUN_FORK,
				    .task = { .pid = 4, .uid = 1000 },
				    .parent = { 2, .pid = 2 } };
	assert_string_equal(runs_apply(&runs, &other, &(struct run_names){ 0 })->arguments, "");
	runs_release(&runs);
}

static void arguments_are_one_line_that_fits(UNUSED void **state)
{
	char text[ARGUMENTS_SIZE], huge[1000];
	static const char words[] = "sh\0-c\0a\nwait=idle\0\0";
	program_arguments(&(struct command){ .arguments = words, .size = sizeof(words) }, text);
	assert_string_equal(text, "-c a wait=idle");
	memset(huge, 'x', sizeof(huge));
	const struct command cut = { .arguments = huge, .size = sizeof(huge) };
	program_arguments(&cut, text);
	assert_string_equal(text, "");
	huge[1] = '\0';
	program_arguments(&cut, text);
	assert_int_equal(strlen(text), ARGUMENTS_SIZE - 1);
}

static void count_wake(void *context, UNUSED struct waiter *waiter)
{
	++*(int *)context;
}

static void a_sample_within_an_exec_waits_for_the_new_program(UNUSED void **state)
{
	struct runs runs = { .known = known };
	struct run *old = run_ref(apply(&runs, RUN_SEEN, 1, 0, 1, "sh"));
	assert_null(run_awaited(old, 1));
	struct waiter waiter;
	int n_woken = 0;
	wait_list_add(run_awaited(old, 2), &waiter, count_wake, &n_woken);
	struct run *new = apply(&runs, RUN_EXEC, 1, 0, 2, "cc");
	assert_int_equal(n_woken, 1);
	assert_null(run_awaited(old, 2));
	assert_ptr_equal(run_after(old, 1), old);
	assert_ptr_equal(run_after(old, 2), new);

	wait_list_add(run_awaited(new, 3), &waiter, count_wake, &n_woken);
	apply(&runs, RUN_EXIT, 1, 0, 3, "");
	assert_int_equal(n_woken, 2);
	run_unref(old);
	runs_release(&runs);
}

static void what_is_missing_is_asked_for(UNUSED void **state)
{
	struct runs runs = { .known = known };
	known[1] = known[2] = 1;
	expect(apply(&runs, RUN_FORK, 2, 1, 1, ""), "comm", "comm");
	assert_non_null(runs_find(&runs, 2, 2));
	assert_int_equal(known[1] | known[2], 0);
	expect(apply(&runs, RUN_SEEN, 2, 1, 1, "app.py"), "app.py", "comm");
	assert_null(runs_find(&runs, 2, 99));
	runs_release(&runs);
}

static void the_exited_linger_and_are_the_first_to_go(UNUSED void **state)
{
	struct runs runs = { .known = known };
	for (uint32_t pid = 1; pid <= MAX_RUNS; pid++)
		apply(&runs, RUN_SEEN, pid, 0, 1, "app");
	apply(&runs, RUN_EXIT, 7, 0, 1, "");
	apply(&runs, RUN_EXIT, 8, 0, 1, "");
	apply(&runs, RUN_SEEN, MAX_RUNS + 1, 0, 1, "app");
	assert_null(runs_find(&runs, 7, 7));
	runs_expire(&runs, 2 * NS_PER_S);
	assert_non_null(runs_find(&runs, 8, 8));
	runs_expire(&runs, NS_PER_MINUTE);
	assert_null(runs_find(&runs, 8, 8));
	assert_non_null(runs_find(&runs, 1, 1));
	runs_release(&runs);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_fork_inherits_and_an_exec_keeps_the_parent),
		cmocka_unit_test(arguments_are_kept_only_if_asked_and_a_fork_inherits_them),
		cmocka_unit_test(arguments_are_one_line_that_fits),
		cmocka_unit_test(a_sample_within_an_exec_waits_for_the_new_program),
		cmocka_unit_test(what_is_missing_is_asked_for),
		cmocka_unit_test(the_exited_linger_and_are_the_first_to_go),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
