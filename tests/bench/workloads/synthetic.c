/*
 * Workloads that no real program gives on demand. Each runs until it is killed.
 *
 *	synthetic deep FRAMES
 *	synthetic stacks N		N distinct stacks of one depth
 *	synthetic execs PER-SECOND
 *	synthetic processes N PROGRAM...	N processes that share a CPU's worth of work
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))

static volatile long sink;

static KEEP void spin(long n)
{
	while (n--)
		sink++;
}

static KEEP void recurse(long depth)
{
	depth ? recurse(depth - 1) : spin(1000000);
	sink++;
}

static void follow(long path, int depth);

static KEEP void left(long path, int depth)
{
	follow(path, depth);
	sink++;
}

static KEEP void right(long path, int depth)
{
	follow(path, depth);
	sink--;
}

static inline __attribute__((always_inline)) void follow(long path, int depth)
{
	if (!depth)
		spin(20000);
	else
		(path % 2 ? left : right)(path / 2, depth - 1);
}

static void pause_until(struct timespec *time, long more_ns)
{
	more_ns += time->tv_nsec;
	*time = (struct timespec){ time->tv_sec + more_ns / 1000000000, more_ns % 1000000000 };
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, time, NULL);
}

static void take_turns(long n, struct timespec *time)
{
	srandom(getpid());
	pause_until(time, random() % n * 1000000);
	for (;; pause_until(time, n * 1000000))
		for (clock_t end = clock() + CLOCKS_PER_SEC / 1000; clock() < end;)
			follow(random() % 16, 20);
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	long n = strtol(argv[2], NULL, 10);
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	signal(SIGCHLD, SIG_IGN);
	pid_t pid;
	while (strcmp(argv[1], "deep") == 0)
		recurse(n);
	while (strcmp(argv[1], "stacks") == 0)
		follow(random() % n, 20);
	for (; strcmp(argv[1], "execs") == 0; pause_until(&time, 1000000000 / n))
		posix_spawn(&pid, "/bin/true", NULL, NULL, (char *[]){ "true", NULL }, environ);
	if (strcmp(argv[1], "turns") == 0)
		take_turns(n, &time);
	for (long i = 0; argc > 3 && i < n; i++)
		posix_spawn(&pid, argv[3 + i % (argc - 3)], NULL, NULL,
			    (char *[]){ "turns", "turns", argv[2], NULL }, environ);
	return pause();
}
