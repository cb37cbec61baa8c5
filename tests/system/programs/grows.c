/* Takes memory in the way that its argument names. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)
#define PAGE 4096

static volatile char *map(size_t size, int flags)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | flags, -1, 0);
	if (memory == MAP_FAILED)
		exit(1);
	madvise(memory, size, MADV_NOHUGEPAGE);
	return memory;
}

/* With pauses, so that a profd on a busy machine keeps up. */
static void touch(volatile char *memory, size_t size)
{
	for (size_t i = 0; i < size; i += PAGE) {
		memory[i] = 1;
		if (i % (4 * MIB) == 0)
			usleep(10000);
	}
}

static void leak(size_t size)
{
	touch(map(size, MAP_PRIVATE), size);
}

static void share(size_t size)
{
	touch(map(size, MAP_SHARED), size);
}

static void huge(size_t size)
{
	volatile char *memory = map(size, MAP_PRIVATE);
	madvise((void *)memory, size, MADV_HUGEPAGE);
	touch(memory, size);
}

static void churn(void)
{
	for (int i = 0; i < 100; i++) {
		volatile char *memory = map(8 * MIB, MAP_PRIVATE);
		touch(memory, 8 * MIB);
		munmap((void *)memory, 8 * MIB);
	}
}

static void in_child(void)
{
	if (fork() == 0) {
		leak(64 * MIB);
		_exit(0);
	}
	wait(NULL);
}

int main(int argc, char **argv)
{
	const char *way = argc > 1 ? argv[1] : "";
	if (strcmp(way, "churn") == 0) {
		churn();
	} else if (strcmp(way, "kinds") == 0) {
		leak(128 * MIB);
		in_child();
		share(64 * MIB);
		huge(128 * MIB);
	} else if (strcmp(way, "hold") == 0) {
		volatile char *memory = map(128 * MIB, MAP_PRIVATE);
		touch(memory, 128 * MIB);
		raise(SIGSTOP);
		munmap((void *)memory, 96 * MIB);
		raise(SIGSTOP);
	} else {
		leak(400 * MIB);
	}
	return 0;
}
