/* A thread for each name that reads like a field of `perf script`. Each burns and touches pages. */
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#include "burn.h"

enum {
	THREAD_MS = 25,
	TOUCHED_BYTES = 1 << 20,
};

FUNCTION void *work(void *name)
{
	pthread_setname_np(pthread_self(), name);
	burn(THREAD_MS);
	void *pages = mmap(NULL, TOUCHED_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0);
	return pages == MAP_FAILED ? NULL : memset(pages, 1, TOUCHED_BYTES);
}

int main(void)
{
	char names[][16] = { "a b 12",	      "x: 1.5: y",  "#1 [003]", "42",
			     "7/8 9.000001:", "two\nlines", "dd",	"(a;b) cycles:" };
	for (size_t i = 0; i < sizeof(names) / sizeof(names[0]); i++) {
		pthread_t thread;
		if (pthread_create(&thread, NULL, work, names[i]) != 0)
			return 1;
		pthread_join(thread, NULL);
	}
	return 0;
}
