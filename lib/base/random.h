/* Numbers for seeds and jitter. arc4random() came only with glibc 2.36. */
#pragma once

#include <sys/random.h>

#include "base/clock.h"

static inline uint64_t random_number(void)
{
	uint64_t number;
	if (getrandom(&number, sizeof(number), GRND_INSECURE) != sizeof(number))
		number = clock_ns(CLOCK_MONOTONIC) * 0x9e3779b97f4a7c15;
	return number;
}
