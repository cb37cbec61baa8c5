/*
 * A JIT compiler whose names are known. Its outer function calls its inner one, and both keep a
 * frame pointer. usage: compiler FORMAT SCENE, where FORMAT is map, dump or none.
 */
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
	INNER = 64,
	SIZE = 32,
	MOVED = 2048,
	N_CROWD = 1000,
};

#ifdef __aarch64__
/* Each is what the one for x86-64 is, below. */
#define ENTER 0xa9bf7bfd, 0x910003fd
#define LEAVE 0xa8c17bfd
#define RETURN 0xd65f03c0
static const uint32_t outer[] = { ENTER,      0x94000000 + (INNER - 8) / 4,
				  0x71000400, 0x54ffffc1,
				  LEAVE,      RETURN };
static const uint32_t inner[] = { 0x1e611800, 0x1e611800, ENTER, LEAVE, 0xd503203f, RETURN };
static const uint32_t relay[] = { ENTER, 0xd63f0020, LEAVE, RETURN };
#else
/* push rbp; mov rbp, rsp; 1: call inner; dec edi; jnz 1b; pop rbp; ret */
static const uint8_t outer[] = { 0x55, 0x48, 0x89, 0xe5, 0xe8, INNER - 9, 0,   0,
				 0,    0xff, 0xcf, 0x75, 0xf7, 0x5d,	  0xc3 };
/* Most of it runs with no frame: two divisions; push rbp; mov rbp, rsp; pop rbp; a pause; ret */
static const uint8_t inner[] = { 0xf2, 0x0f, 0x5e, 0xc1, 0xf2, 0x0f, 0x5e, 0xc1,
				 0x55, 0x48, 0x89, 0xe5, 0x5d, 0xf3, 0x90, 0xc3 };
/* push rbp; mov rbp, rsp; call rsi; pop rbp; ret */
static const uint8_t relay[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd6, 0x5d, 0xc3 };
#endif

static uint8_t *code;
static FILE *names;
static char path[64];
static int is_dump;
static uint64_t burn_ns = 300000000;

static uint64_t now_ns(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static void open_names(void)
{
	snprintf(path, sizeof(path), is_dump ? "jit-%d.dump" : "/tmp/perf-%d.map", getpid());
	names = fopen(path, "w+");
	if (!names)
		exit(1);
	const uint32_t header[10] = { 0x4a695444, 1, sizeof(header), 62, 0, getpid() };
	if (is_dump &&
	    (mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(names), 0) == MAP_FAILED ||
	     !fwrite(header, sizeof(header), 1, names)))
		exit(1);
}

static void announce(size_t offset, const char *name)
{
	uint64_t start = (uintptr_t)code + offset, size = 56 + strlen(name) + 1 + SIZE;
	const uint64_t load[] = { size << 32, now_ns(CLOCK_MONOTONIC), 0, start, start, SIZE, 0 };
	if (names && !is_dump)
		fprintf(names, "%lx %x %s\n", start, SIZE, name);
	if (names && is_dump) {
		fwrite(load, sizeof(load), 1, names);
		fwrite(name, strlen(name) + 1, 1, names);
		fwrite(code + offset, SIZE, 1, names);
	}
}

static void move(size_t from, size_t to)
{
	uint64_t start = (uintptr_t)code;
	const uint64_t record[] = { 1 | 64ULL << 32,
				    now_ns(CLOCK_MONOTONIC),
				    0,
				    start + to,
				    start + from,
				    start + to,
				    SIZE,
				    0 };
	memcpy(code + to, code + from, SIZE);
	fwrite(record, sizeof(record), 1, names);
}

static void burn(size_t offset)
{
	__builtin___clear_cache((char *)code, (char *)code + 4096);
	for (uint64_t end = now_ns(CLOCK_THREAD_CPUTIME_ID) + burn_ns;
	     now_ns(CLOCK_THREAD_CPUTIME_ID) < end;)
		((void (*)(int))(code + offset))(burn_ns < 10000000 ? 2000 : 20000);
}

static void run_first(void)
{
	burn(0);
}

static void run_second(size_t offset)
{
	burn(offset);
}

static void announce_both(const char *outer_name, const char *inner_name, int is_prompt)
{
	announce(0, outer_name);
	announce(INNER, inner_name);
	if (is_prompt)
		fflush(names);
}

/* Each child compiles, runs for a moment, and stays until all have. */
static void become_one_of_many(void)
{
	burn_ns = 1500000;
	for (int i = 0; i < N_CROWD; i++) {
		pid_t child = fork();
		if (!child)
			return;
		waitpid(child, NULL, WUNTRACED);
	}
	puts("done");
	fflush(stdout);
	pause();
}

static void run_waiting(void)
{
	memcpy(code + MOVED, relay, sizeof(relay));
	announce(MOVED, "relay");
	fflush(names);
	for (int i = 0; i < 30; i++)
		((void (*)(int, int (*)(useconds_t)))(code + MOVED))(10000, usleep);
}

/* The bytes after the inner function's cannot be read, and so neither can its own. */
static void run_at_edge(void)
{
	size_t offset = 4096 - INNER - sizeof(inner);
	memcpy(code + offset, outer, sizeof(outer));
	memcpy(code + offset + INNER, inner, sizeof(inner));
	announce(offset, "second outer");
	announce(offset + INNER, "second inner");
	fflush(names);
	run_second(offset);
}

int main(int argc, char **argv)
{
	const char *scene = argv[argc - 1];
	is_dump = strcmp(argv[1], "dump") == 0;
	int is_late = strcmp(scene, "late") == 0, is_prompt = strcmp(scene, "buffered") != 0;
	if (strcmp(scene, "crowd") == 0)
		become_one_of_many();
	if (strcmp(argv[1], "none") != 0 && !is_late)
		open_names();
	code = mmap(NULL, 8192, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		    0);
	mprotect(code + 4096, 4096, PROT_NONE);
	memcpy(code, outer, sizeof(outer));
	memcpy(code + INNER, inner, sizeof(inner));
	announce_both("first outer", "first inner", is_prompt);
	if (getenv("UNLINK"))
		unlink(path);
	if (strcmp(scene, "stopped") == 0) {
		printf("%lx\n", (uintptr_t)code);
		fflush(stdout);
		raise(SIGSTOP);
	}
	do
		run_first();
	while (strcmp(scene, "endless") == 0);

	if (is_late) {
		open_names();
		announce_both("first outer", "first inner", 1);
	} else if (strcmp(scene, "crowd") == 0) {
		raise(SIGSTOP);
	} else if (strcmp(scene, "waiting") == 0) {
		run_waiting();
	} else if (strcmp(scene, "edge") == 0) {
		run_at_edge();
	} else if (strcmp(scene, "deleted") == 0) {
		unlink(path);
	} else if (strcmp(scene, "exec") == 0) {
		execlp("true", "true", NULL);
	} else if (strcmp(scene, "moved") == 0) {
		move(0, MOVED);
		move(INNER, MOVED + INNER);
		run_second(MOVED);
	} else if (strcmp(scene, "reused") == 0 || !is_prompt) {
		announce_both("second outer", "second inner", is_prompt);
		run_second(0);
	}
	return 0;
}
