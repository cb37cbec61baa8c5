/*
 * Repeats calls that the kernel tells a profiler of. Prints the nanoseconds that each kind takes.
 * usage: calls SECONDS KIND...
 */
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
	CALLS_PER_READING = 64, /* of the clock */
};

static char *code_page;
static int there[2], back[2];

static void require(bool has_worked)
{
	if (!has_worked) {
		perror("calls");
		exit(1);
	}
}

static double now_s(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static double repeat(void (*call)(void), double seconds)
{
	double start_s = now_s(), passed_s, n = 0;
	do {
		for (int i = 0; i < CALLS_PER_READING; i++)
			call();
		n += CALLS_PER_READING;
	} while ((passed_s = now_s() - start_s) < seconds);
	return passed_s / n * 1e9;
}

/* As a JIT compiler does that never has a page both writable and executable. */
static void patch_code(void)
{
	require(mprotect(code_page, 1, PROT_READ | PROT_WRITE) == 0);
	++*code_page;
	require(mprotect(code_page, 1, PROT_READ | PROT_EXEC) == 0);
}

/* As a pool does that names a thread after its task. */
static void rename_thread(void)
{
	static bool is_busy;
	is_busy = !is_busy;
	require(prctl(PR_SET_NAME, is_busy ? "pool-busy" : "pool-idle") == 0);
}

static void round_trip(void)
{
	char byte = 0;
	require(write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1);
}

static void pin(const cpu_set_t *allowed, int n_skipped)
{
	int cpu = 0;
	while (cpu < CPU_SETSIZE && (!CPU_ISSET(cpu, allowed) || n_skipped--))
		cpu++;
	cpu_set_t one;
	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	require(sched_setaffinity(0, sizeof(one), &one) == 0);
}

static double ping_pong(int n_cpus, double seconds)
{
	cpu_set_t allowed;
	require(sched_getaffinity(0, sizeof(allowed), &allowed) == 0 && !pipe(there) &&
		!pipe(back));
	pid_t echo = fork();
	require(echo >= 0);
	pin(&allowed, CPU_COUNT(&allowed) - (echo ? 1 : n_cpus));
	close(echo ? there[0] : there[1]);
	close(echo ? back[1] : back[0]);
	if (!echo) {
		for (char byte; read(there[0], &byte, 1) == 1;)
			require(write(back[1], &byte, 1) == 1);
		_exit(0);
	}
	round_trip();
	double ns = repeat(round_trip, seconds);
	close(there[1]);
	close(back[0]);
	require(wait(NULL) == echo && sched_setaffinity(0, sizeof(allowed), &allowed) == 0);
	return ns;
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	double seconds = strtod(argv[1], NULL);
	code_page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	for (char **kind = argv + 2; *kind; kind++) {
		if (strcmp(*kind, "mprotect") == 0)
			printf("%f\n", repeat(patch_code, seconds));
		else if (strcmp(*kind, "rename") == 0)
			printf("%f\n", repeat(rename_thread, seconds));
		else if (strcmp(*kind, "one-cpu") == 0)
			printf("%f\n", ping_pong(1, seconds));
		else if (strcmp(*kind, "two-cpus") == 0)
			printf("%f\n", ping_pong(2, seconds));
		else
			return 2;
	}
	return 0;
}
