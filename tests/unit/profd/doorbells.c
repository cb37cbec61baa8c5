/* A real perf ring, for this process's own mappings. */
#include "profd/worker/doorbells.h"

#include <poll.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <cmocka.h>

static void map_code(int n)
{
	while (n--)
		assert_int_equal(
			munmap(mmap(NULL, 1, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1), 0);
}

static void rings_only_while_it_is_on(UNUSED void **state)
{
	static struct worker_setup setup = { .n_cpus = 1 };
	static struct doorbells doorbells;
	const struct perf_event_attr attributes = {
		PERF_TYPE_SOFTWARE, sizeof(attributes), PERF_COUNT_SW_DUMMY,  .exclude_kernel = 1,
		.mmap = 1,	    .watermark = 1,	.wakeup_watermark = 1
	};
	int fd = (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0);
	if (fd < 0)
		skip();
	setup.cpus[0].side_band_fds[SIDE_DOORBELL] = fd;
	assert_int_equal(doorbells_open(&doorbells, &setup), 0);
	const volatile struct perf_event_mmap_page *page = doorbells.pages[0];

	/* The longer runs fill the ring, which nothing reads. */
	for (int n = 1; n < 5000; n *= 3) {
		doorbells_turn(&doorbells, true);
		uint64_t written = page->data_head;
		map_code(n);
		assert_true(page->data_head > written);
		assert_int_equal(poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, 10000), 1);

		doorbells_turn(&doorbells, false);
		written = page->data_head;
		map_code(n);
		assert_int_equal(page->data_head, written);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(rings_only_while_it_is_on) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
