/* Which of a process's changes in size are growth. */
#include "abi/high_water.h"

#include <setjmp.h>
#include <stdarg.h>

#include "base/clock.h"
#include "profile/profile.h"

#include <cmocka.h>

static uint64_t move(struct high_water *water, uint64_t mib, int64_t second)
{
	return high_water_move(water, mib * MIB, second * NS_PER_S, 0) / MIB;
}

static void what_was_inherited_is_no_growth(UNUSED void **state)
{
	struct high_water water;
	high_water_start(&water, 500 * MIB, 0);
	assert_int_equal(move(&water, 502, 1), 2);
}

static void churn_counts_once_however_long_it_lasts(UNUSED void **state)
{
	struct high_water water;
	high_water_start(&water, 10 * MIB, 0);
	uint64_t sum = 0;
	for (int64_t second = 0; second < 3600; second += 30)
		sum += move(&water, 100, second) + move(&water, 10, second + 1);
	assert_int_equal(sum, 90);
}

static void a_leak_shows_below_an_old_peak(UNUSED void **state)
{
	struct high_water water;
	high_water_start(&water, 1000 * MIB, 0);
	assert_int_equal(move(&water, 100, 500), 0);
	assert_int_equal(move(&water, 101, 530), 0);
	assert_int_equal(move(&water, 102, 561), 1);
	assert_int_equal(move(&water, 105, 562), 3);
}

static void a_small_shrink_keeps_the_mark(UNUSED void **state)
{
	struct high_water water;
	high_water_start(&water, 100 * MIB, 0);
	assert_int_equal(move(&water, 80, 1), 0);
	assert_int_equal(move(&water, 101, 3600), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_was_inherited_is_no_growth),
		cmocka_unit_test(churn_counts_once_however_long_it_lasts),
		cmocka_unit_test(a_leak_shows_below_an_old_peak),
		cmocka_unit_test(a_small_shrink_keeps_the_mark),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
