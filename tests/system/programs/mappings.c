/* Processes with very many pieces of code. usage: mappings SCENE PIECES */
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>

#include "scene.h"

enum {
	PAGE = 4096,
	N_CHILDREN = 300
};

/* push rbp; mov rbp, rsp; call rdi; pop rbp; ret */
static const uint8_t relay[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
static long n_pieces;

/* Neighbours differ in their rights, so the kernel keeps them apart. Returns the last. */
FUNCTION void *make_pieces(void)
{
	char *room = mmap(NULL, 2 * n_pieces * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	MUST(room != MAP_FAILED);
	char *piece = room;
	for (long i = 0; i < n_pieces; i++) {
		piece = room + 2 * i * PAGE;
		MUST(mprotect(piece, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC) == 0);
		/* So that the kernel's events are not lost. */
		if (i % 128 == 0 && !getenv("STOP"))
			usleep(2000);
	}
	return memcpy(piece, relay, sizeof(relay));
}

FUNCTION void work(void)
{
	burn(BURN_MS);
}

/* Both of these stay until they are killed. */
FUNCTION void alone(void)
{
	void (*call)(void (*)(void)) = make_pieces();
	if (getenv("STOP"))
		raise(SIGSTOP);
	call(work);
	puts("done");
	fflush(stdout);
	pause();
}

FUNCTION void forks(void)
{
	char *last = make_pieces();
	/* Events never tell of this, so profd still counts them, while a fork is quick. */
	MUST(munmap(last - 2 * (n_pieces - 1) * PAGE, 2 * (n_pieces - 1) * PAGE) == 0);
	for (int i = 0; i < N_CHILDREN; i++) {
		if (fork())
			continue;
		MUST(mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) !=
		     MAP_FAILED);
		if (i == N_CHILDREN - 1) {
			((void (*)(void (*)(void)))last)(work);
			puts("done");
			fflush(stdout);
		}
		pause();
	}
	pause();
}

int main(int argc, char **argv)
{
	n_pieces = atol(argv[argc - 1]);
	SCENE(alone);
	SCENE(forks);
	return 2;
}
