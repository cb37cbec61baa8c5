#include "profctl/record/heap.h"

#include <inttypes.h>
#include <string.h>

#include "base/companion.h"
#include "profctl/cli/message.h"

/* @ours goes before an allocator that is preloaded too, and takes the place of a copy. */
static char *list_libraries(const char *ours, const char *others)
{
	CLEANUP(free) char *copy = strdup(others);
	char *list = copy ? malloc(strlen(ours) + strlen(others) + 2) : NULL;
	if (!list)
		return NULL;
	char *end = stpcpy(list, ours);
	for (char *rest = copy, *other; (other = strtok_r(rest, " :", &rest));)
		if (strcmp(basename(other), HEAP_LIBRARY) != 0)
			end = stpcpy(stpcpy(end, ":"), other);
	return list;
}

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

	CLEANUP(free) char *libraries = list_libraries(path, getenv("LD_PRELOAD") ?: "");
	snprintf(period, sizeof(period), "%" PRIu64, heap->period);
	if (!libraries || setenv("LD_PRELOAD", libraries, true) < 0 ||
	    (heap->period && setenv("PROFD_HEAP_PERIOD", period, true) < 0))
		return FAIL_NO_MEMORY();
	return 0;
}
