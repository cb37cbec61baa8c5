/* Prints the nanoseconds that a tracepoint of <profd.h> takes, and the setting of a label. */
#include <profd.h>
#include <stdio.h>
#include <time.h>

static double now_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

int main(void)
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
	return 0;
}
