#include <setjmp.h>
#include <stdarg.h>

#include "base/intern.h"

#include <cmocka.h>

struct item {
	uint32_t position;
	uint64_t key;
};

static void sorting_by_a_member_keeps_the_order_of_equals(UNUSED void **state)
{
	/* An odd and an even number of bytes vary, or none. */
	static const uint64_t masks[] = { 0, 0x7, 0x0300, 0x8000000000010003, 0x0f0f, UINT64_MAX };
	for (size_t i = 0; i < ARRAY_SIZE(masks); i++) {
		for (uint32_t n = 0; n < 3000; n = 3 * n + 1) {
			CLEANUP(array) ARRAY(struct item) items = { 0 };
			for (uint32_t j = 0; j < n; j++)
				assert_int_equal(
					ARRAY_PUSH(&items,
						   (struct item){ j, hash_u64(j) & masks[i] }),
					0);
			assert_int_equal(ARRAY_SORT_BY(&items, key), 0);
			ARRAY_FOR_EACH(item, &items) {
				assert_int_equal(item->key, hash_u64(item->position) & masks[i]);
				assert_true(item == items.items ||
					    (COMPARE(item[-1].key, item->key)
						     ?: COMPARE(item[-1].position,
								item->position)) < 0);
			}
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sorting_by_a_member_keeps_the_order_of_equals),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
