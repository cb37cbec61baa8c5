#include "profd/worker/doorbells.h"

#include <stdatomic.h>
#include <sys/mman.h>

int doorbells_open(struct doorbells *doorbells, const struct worker_setup *setup)
{
	/* A mapping with the longest path fits. */
	size_t size = getpagesize() + MAX(getpagesize(), 2 * PATH_MAX);
	for (size_t i = 0; i < setup->n_cpus; i++) {
		void *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED,
				  setup->cpus[i].side_band_fds[SIDE_DOORBELL], 0);
		if (page == MAP_FAILED)
			return -errno;
		doorbells->pages[doorbells->n++] = page;
	}
	return 0;
}

void doorbells_turn(struct doorbells *doorbells, bool is_on)
{
	/* A record that slips in as one is turned off only gives it one more round of its ring. */
	for (size_t i = 0; (is_on || doorbells->are_on) && i < doorbells->n; i++) {
		volatile struct perf_event_mmap_page *page = doorbells->pages[i];
		page->data_tail = page->data_head + !is_on;
	}
	atomic_thread_fence(memory_order_seq_cst);
	doorbells->are_on = is_on;
}
