#include "profctl/record_heap.h"

#include <inttypes.h>

#include "base/companion.h"
#include "profctl/message.h"

int preload_heap_library(const struct event_spec *heap)
{
	char path[PATH_MAX], period[32];
	if (companion_find(HEAP_LIBRARY, HEAP_LIBRARY_DIRECTORY, path) < 0)
		return FAIL("the heap needs " HEAP_LIBRARY
			    ", which is neither beside profctl nor in " HEAP_LIBRARY_DIRECTORY);
	if (strpbrk(path, " :"))
		return FAIL(
			"LD_PRELOAD cannot name %s; install profd where no space or colon is in the path",
			path);

	/* First, so that it comes before an allocator that is preloaded too. */
	const char *others = getenv("LD_PRELOAD") ?: "";
	CLEANUP(free) char *libraries = NULL;
	snprintf(period, sizeof(period), "%" PRIu64, heap->period);
	if (asprintf(&libraries, "%s%s%s", path, *others ? ":" : "", others) < 0 ||
	    setenv("LD_PRELOAD", libraries, true) < 0 ||
	    (heap->period && setenv("PROFD_HEAP_PERIOD", period, true) < 0))
		return FAIL_NO_MEMORY();
	return 0;
}
