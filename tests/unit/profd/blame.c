/* Which files the monitor holds against a worker's death. */
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>

#include "profd/monitor/spawn.h"

#include <cmocka.h>

enum {
	BAD = 1,
	INNOCENT
};

static struct shared_state shared;

static void die_while_reading(int signal, uint64_t tag, uint64_t other_tag)
{
	shared.busy_tags[1] = tag;
	shared.busy_tags[2] = other_tag;
	spawner_blame_files(&(struct spawner){ .shared = &shared }, signal);
}

static bool is_skipped(uint64_t tag)
{
	for (size_t i = 0; i < MAX_SUSPECTS; i++)
		if (shared.suspects[i].tag == tag)
			return shared.suspects[i].strikes >= STRIKES_TO_SKIP;
	return false;
}

static void a_crash_with_one_file_is_its_fault(UNUSED void **state)
{
	die_while_reading(SIGSEGV, BAD, 0);
	assert_true(is_skipped(BAD));
}

static void a_file_that_was_read_beside_it_is_not_skipped(UNUSED void **state)
{
	die_while_reading(SIGSEGV, BAD, INNOCENT);
	die_while_reading(SIGSEGV, BAD, INNOCENT + 1);
	assert_true(is_skipped(BAD));
	assert_false(is_skipped(INNOCENT));
	assert_false(is_skipped(INNOCENT + 1));
}

static void one_kill_proves_nothing(UNUSED void **state)
{
	die_while_reading(SIGKILL, BAD, 0);
	assert_false(is_skipped(BAD));
	die_while_reading(SIGKILL, BAD, 0);
	assert_true(is_skipped(BAD));
}

static int forget_suspects(UNUSED void **state)
{
	memset(shared.suspects, 0, sizeof(shared.suspects));
	return 0;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(a_crash_with_one_file_is_its_fault, forget_suspects),
		cmocka_unit_test_setup(a_file_that_was_read_beside_it_is_not_skipped,
				       forget_suspects),
		cmocka_unit_test_setup(one_kill_proves_nothing, forget_suspects),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
