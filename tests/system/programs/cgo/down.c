#include <pthread.h>

#include "../burn.h"

void goDown(int depth);

/* The linker puts Go's g below this. */
#ifdef LOCAL_BYTES
__thread char thread_local_bytes[LOCAL_BYTES];
#endif

void c_work(void)
{
	burn(BURN_MS);
}

void c_down(int depth)
{
	goDown(depth);
}

/* Go takes a thread of C's to have far less above its first call than this. */
FUNCTION void *c_thread(void *depth)
{
	char frame[8192];
	__asm__ volatile("" : : "r"(frame) : "memory");
	goDown(*(int *)depth);
	return NULL;
}

void c_start_thread(int depth)
{
	pthread_t thread;
	pthread_create(&thread, NULL, c_thread, &depth);
	pthread_join(thread, NULL);
}
