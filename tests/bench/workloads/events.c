/* usage: events pingpong ROUNDS CPU CPU | events header. Prints nanoseconds for each round or call.
 */
#include <profd.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void ping_pong(long rounds, char **cpus)
{
	int there[2], back[2];
	if (pipe(there) || pipe(back))
		exit(1);
	int is_echo = fork() == 0;
	cpu_set_t one;
	CPU_ZERO(&one);
	CPU_SET(strtol(cpus[is_echo], NULL, 10), &one);
	sched_setaffinity(0, sizeof(one), &one);

	char byte = 0;
	double start_ns = now_ns();
	for (long i = 0; i < rounds; i++)
		if (is_echo ? read(there[0], &byte, 1) != 1 || write(back[1], &byte, 1) != 1
			    : write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
			exit(1);
	if (!is_echo)
		printf("%f\n", (now_ns() - start_ns) / (double)rounds);
	wait(NULL);
}

static void header(void)
{
	const long n = 50000000;
	const char *volatile routes[] = { "/checkout", "/search/books" };
	double start_ns = now_ns();
	for (long i = 0; i < n; i++)
		profd_tracepoint("step", i);
	double middle_ns = now_ns();
	for (long i = 0; i < n; i++)
		profd_set_label("route", routes[i % 2]);
	printf("%f %f\n", (middle_ns - start_ns) / (double)n, (now_ns() - middle_ns) / (double)n);
}

int main(int argc, char **argv)
{
	if (argc > 4)
		ping_pong(strtol(argv[2], NULL, 10), argv + 3);
	else
		header();
	return 0;
}
