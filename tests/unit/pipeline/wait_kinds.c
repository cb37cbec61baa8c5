#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include "pipeline/goroutines/wait_kinds.h"

#include <cmocka.h>

#define KIND(state, ...)                                     \
	goroutine_wait_kind((const char *[]){ __VA_ARGS__ }, \
			    ARRAY_SIZE(((const char *[]){ __VA_ARGS__ })), state)
#define WHOLE(state, ...) KIND(state, "runtime.gopark", __VA_ARGS__, "runtime.goexit")

static void after_minutes_only_a_lock_is_still_a_wait(UNUSED void **state)
{
	assert_string_equal(WHOLE(PARKED_WAITING, "time.Sleep", "main.f"), "sleep");
	assert_string_equal(WHOLE(PARKED_LONG, "time.Sleep", "main.f"), "idle");
	assert_string_equal(WHOLE(PARKED_LONG, "runtime.semacquire1", "main.f"), "lock");
	assert_string_equal(
		WHOLE(PARKED_LONG, "runtime.semacquire1", "sync.(*WaitGroup).Wait", "main.f"),
		"idle");
}

static void a_worker_waits_in_its_first_function(UNUSED void **state)
{
	assert_string_equal(WHOLE(PARKED_WAITING, "runtime.selectgo", "main.work"), "idle");
	assert_string_equal(
		WHOLE(PARKED_WAITING, "runtime.selectgo", "main.work", "main.main.gowrap1"),
		"idle");
	assert_string_equal(WHOLE(PARKED_WAITING, "runtime.selectgo", "main.ask", "main.work"),
			    "channel");
	assert_string_equal(KIND(PARKED_WAITING, "runtime.selectgo", "main.ask", "main.work"),
			    "channel");
}

static void a_cut_stack_is_not_the_runtimes_own(UNUSED void **state)
{
	assert_string_equal(WHOLE(PARKED_RUNNABLE, "runtime.bgsweep"), "idle");
	assert_string_equal(KIND(PARKED_RUNNABLE, "runtime.asyncPreempt"), "cpu");
	assert_string_equal(KIND(PARKED_WAITING, "runtime.gopark"), "other");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(after_minutes_only_a_lock_is_still_a_wait),
		cmocka_unit_test(a_worker_waits_in_its_first_function),
		cmocka_unit_test(a_cut_stack_is_not_the_runtimes_own),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
