/* Code that is not where a loader puts it. */
#include <stdio.h>
#include <sys/mman.h>

#include "scene.h"

/* The link gives this section a segment of its own. */
__attribute__((section(".far"))) FUNCTION void far_away(void)
{
	burn(BURN_MS);
}

/* What programs do to put their text on huge pages. */
FUNCTION void remapped(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	MUST(maps);
	char line[4096], *start = NULL, *end = NULL;
	while (!(start <= (char *)spin && (char *)spin < end))
		MUST(fgets(line, sizeof(line), maps) &&
		     sscanf(line, "%p-%p", (void **)&start, (void **)&end) == 2);
	fclose(maps);

	size_t size = end - start;
	char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	MUST(copy != MAP_FAILED);
	memcpy(copy, start, size);
	MUST(mprotect(copy, size, PROT_READ | PROT_EXEC) == 0);
	MUST(mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) == start);
	/* mremap() tells a profiler nothing. A change of protection does. */
	if (getenv("ANNOUNCE")) {
		MUST(mprotect(start, size, PROT_READ | PROT_WRITE | PROT_EXEC) == 0);
		MUST(mprotect(start, size, PROT_READ | PROT_EXEC) == 0);
	}
	if (getenv("STOP"))
		raise(SIGSTOP);
	burn(BURN_MS);
}

/* What a hot patch does: one page of the text becomes a mapping of its own. */
FUNCTION void split(void)
{
	char *page = (char *)spin - (uintptr_t)spin % 4096;
	MUST(mprotect(page, 4096, PROT_READ | PROT_WRITE | PROT_EXEC) == 0);
	burn(BURN_MS);
}

int main(int argc, char **argv)
{
	SCENE(far_away);
	SCENE(remapped);
	SCENE(split);
	return 2;
}
