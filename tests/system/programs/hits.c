/*
 * usage: hits N PER-SECOND. Each round calls probed() once from often(), and every fourth once
 * more from seldom(). Then it touches N fresh pages.
 */
#include <profd.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
	PAGE_BYTES = 4096,
	ROUNDS_PER_PAUSE = 100,
};

void probed(void)
{
	syscall(SYS_getpgid, 0);
	PROFD_PROBE_("shop", "sale", "", "i"(0));
	profd_tracepoint("bytes", 7);
}

void often(void)
{
	probed();
}

void seldom(void)
{
	probed();
}

void touch(char *pages, long n)
{
	for (long i = 0; i < n; i++)
		pages[i * PAGE_BYTES] = 1;
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	long n = strtol(argv[1], NULL, 10), rate = strtol(argv[2], NULL, 10);
	for (long i = 1; i <= n; i++) {
		often();
		if (i % 4 == 0)
			seldom();
		if (rate && i % ROUNDS_PER_PAUSE == 0)
			usleep(ROUNDS_PER_PAUSE * 1000000L / rate);
	}
	char *pages = mmap(NULL, n * PAGE_BYTES, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (pages == MAP_FAILED)
		return 1;
	madvise(pages, n * PAGE_BYTES, MADV_NOHUGEPAGE);
	touch(pages, n);
	return 0;
}
