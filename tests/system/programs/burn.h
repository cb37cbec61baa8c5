/* Gives a test program a known place to spend a known amount of CPU time: burn(), then spin(). */
#pragma once

#include <stdint.h>
#include <time.h>

#define FUNCTION __attribute__((noinline, unused)) static

enum {
	BURN_MS = 100
};

FUNCTION void spin(void)
{
	for (int i = 0; i < 200000; i++)
		__asm__ volatile("");
}

FUNCTION int64_t thread_cpu_us(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

FUNCTION void burn(int ms)
{
	for (int64_t end_us = thread_cpu_us() + ms * 1000LL; thread_cpu_us() < end_us;)
		spin();
}
