/* For a program whose first argument names the function that main() calls. */
#pragma once

#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

#define SCENE(function)                                  \
	if (argc > 1 && strcmp(argv[1], #function) == 0) \
	return function(), 0

#define MUST(condition) ((condition) ? (void)0 : err(1, "%s", #condition))

/* Repeats a short statement, and rarely looks at the clock. */
#define REPEAT(ms, times, statement)                                                    \
	for (int64_t end_us = thread_cpu_us() + (ms)*1000LL; thread_cpu_us() < end_us;) \
		for (int round = 0; round < (times); round++)                           \
	statement

FUNCTION void reap(pid_t pid)
{
	int status;
	MUST(pid > 0 && waitpid(pid, &status, 0) == pid && status == 0);
}
