/* A row that is reused gives each address the rule that the tracker would. */
#include "unwind/row_cache.h"

#include <dlfcn.h>

#include "../object/workshop.h"

/* glibc has many functions with several epilogues, after which libdw misplaces a row's start. */
static void agrees_with_the_tracker_throughout_libc(UNUSED void **state)
{
	static struct row_cache cache;
	Dl_info libc;
	assert_true(dladdr(dlsym(RTLD_NEXT, "gnu_get_libc_version"), &libc));
	CLEANUP(close_object) struct object_file *file = open_object(libc.dli_fname);
	CLEANUP(unwind_table_free) struct unwind_table *table = NULL;
	assert_int_equal(unwind_table_load(file, &table), 0);
	table->serial = 1;
	uint64_t busy_tag;
	struct tracker *tracker = tracker_new(&busy_tag);
	struct code_region region = { .table = table, .fd = -1 };

	srandom(1);
	size_t n_compared = 0, n_asked = 0;
	for (uint32_t pid = 1; pid <= 400; pid++) {
		region.bias = (uint64_t)pid << 32;
		uint64_t near = table->cfi.start + random() % (table->cfi.end - table->cfi.start);
		for (int i = 0; i < 100; i++) {
			struct cfi_place place = { .address = near + random() % 400 };
			place.section = cfi_image_find(&table->cfi, place.address, &place.function);
			if (!place.section)
				continue;
			struct rule rule;
			struct cfi_row row;
			/* The tracker clears it. */
			busy_tag = 1;
			assert_true(row_cache_find(&cache, tracker, pid, &region, place, &rule));
			n_asked += !busy_tag;
			assert_true(tracker_find_row(tracker, pid, &region, place.section,
						     place.address, &row));
			assert_memory_equal(&rule, &row.rule, sizeof(rule));
			n_compared++;
		}
	}
	assert_true(n_compared > 30000 && n_asked < n_compared / 3);
	tracker_free(tracker);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(agrees_with_the_tracker_throughout_libc),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
