#include "profctl/cli/heap.h"

#include <malloc.h>
#include <sys/mman.h>

#include "base/macro.h"

enum {
	HEAP_BYTES = 160 * MIB, /* for a report on a million samples; only what is touched counts */
	SMALL_BYTES = MIB,	/* all that a short command needs, which a huge page would slow */
	MAX_BLOCK_BYTES = 32 * MIB,
	USUAL_TOP_PAD = 128 * KIB,
};

/*
 * By default each large array is mapped anew, and faulting its pages in takes a sixth of a report's
 * time. So they share one stretch of the heap, which is kept, and may have huge pages.
 */
void prepare_heap(void)
{
	mallopt(M_MMAP_THRESHOLD, MAX_BLOCK_BYTES);
	mallopt(M_TRIM_THRESHOLD, 2 * HEAP_BYTES);
	mallopt(M_TOP_PAD, HEAP_BYTES);
	char *start = sbrk(0);
	void *volatile first = malloc(SMALL_BYTES);
	free(first);
	mallopt(M_TOP_PAD, USUAL_TOP_PAD);

	char *end = sbrk(0);
	if (end - start > SMALL_BYTES)
		madvise(start + SMALL_BYTES, end - start - SMALL_BYTES, MADV_HUGEPAGE);
}
