/* Frames of several shapes, and some of libc. With an argument, it first stops for its tracer. */
#include <alloca.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static int order(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

__attribute__((noinline)) static int print_in_large_frame(int number, const char *name)
{
	char text[70000];
	return snprintf(text, sizeof(text), "%d %s %g", number, name, number / 7.0);
}

int main(int argc, char **argv)
{
	if (argc > 1)
		raise(SIGTRAP);
	_Alignas(64) int numbers[8] = { 3, 1, 4, 1, 5, 9, 2, argc };
	char *text = alloca(64 + argc);
	qsort(numbers, 8, sizeof(int), order);
	snprintf(text, 64, "%d", print_in_large_frame(numbers[3], argv[0]));
	free(realloc(malloc(*text), 4000));
}
