/* Waits in known ways, and prints for how many microseconds it did in each function. */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

static long microseconds(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* A thread is often preempted as it reads its CPU clock, so both readings are outside the span. */
#define TIMED(function, argument)                                                 \
	do {                                                                      \
		long cpu_before = microseconds(CLOCK_THREAD_CPUTIME_ID);          \
		long before = microseconds(CLOCK_MONOTONIC);                      \
		function(argument);                                               \
		long passed = microseconds(CLOCK_MONOTONIC) - before;             \
		long on_cpu = microseconds(CLOCK_THREAD_CPUTIME_ID) - cpu_before; \
		printf(#function " %ld\n", passed - on_cpu);                      \
	} while (0)

/* These call from the same depth, so that only their stacks tell them apart. */
void short_naps(int n)
{
	while (n--)
		usleep(200);
}

void long_nap(int n)
{
	while (n--)
		usleep(600000);
}

void some_naps(int n)
{
	while (n--)
		usleep(20000);
}

void compete(long cpu_us)
{
	for (long end = microseconds(CLOCK_THREAD_CPUTIME_ID) + cpu_us;
	     microseconds(CLOCK_THREAD_CPUTIME_ID) < end;)
		for (volatile int i = 0; i < 100000; i++)
			;
}

static void *rival(__attribute__((unused)) void *unused)
{
	for (;;)
		__asm__ volatile("");
	return NULL;
}

void stuck(void)
{
	pause();
}

static void *wait_for_input(void *unused)
{
	char byte;
	return read(0, &byte, 1) < 0 ? NULL : unused;
}

/* All their waits end when the standard input does. */
static int crowd(int n)
{
	pthread_attr_t small;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 65536);
	for (pthread_t thread; n--;)
		if (pthread_create(&thread, &small, wait_for_input, NULL))
			return 1;
	pthread_exit(NULL);
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	if (strcmp(mode, "naps") == 0) {
		TIMED(some_naps, 25);
	} else if (strcmp(mode, "burst") == 0) {
		prctl(PR_SET_TIMERSLACK, 1);
		TIMED(short_naps, 6000);
		TIMED(long_nap, 1);
	} else if (strcmp(mode, "compete") == 0) {
		cpu_set_t one;
		CPU_ZERO(&one);
		CPU_SET(sched_getcpu(), &one);
		pthread_t thread;
		if (sched_setaffinity(0, sizeof(one), &one) ||
		    pthread_create(&thread, NULL, rival, NULL))
			return 1;
		TIMED(compete, 300000);
	} else if (strcmp(mode, "crowd") == 0) {
		return crowd(8000);
	} else {
		stuck();
	}
	return 0;
}
