/* Scope-bound ownership, and the few macros that C lacks. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h> /* MIN, MAX */
#include <unistd.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define UNUSED __attribute__((unused))
#define PRINTF(format_index) __attribute__((format(printf, format_index, format_index + 1)))

#define KIB (1ULL << 10)
#define MIB (1ULL << 20)
#define GIB (1ULL << 30)

/* Lets CLEANUP(@function) release a variable of pointer type @type, unless it is NULL. */
#define DEFINE_CLEANUP(type, function)                       \
	static inline void function##_cleanup(type *pointer) \
	{                                                    \
		if (*pointer)                                \
			function(*pointer);                  \
	}

/* Calls @function on the variable when its scope ends. */
#define CLEANUP(function) __attribute__((cleanup(function##_cleanup)))

/* Moves ownership out of a variable. */
#define TAKE(variable)                                   \
	({                                               \
		__typeof__(variable) taken = (variable); \
		(variable) = NULL;                       \
		taken;                                   \
	})

#define TAKE_FD(variable)               \
	({                              \
		int taken = (variable); \
		(variable) = -1;        \
		taken;                  \
	})

static inline void prefetch(const void *address)
{
	__builtin_prefetch(address);
	/* Or else gcc drops the calls of a function that only prefetches. */
	__asm__ volatile("");
}

static inline void free_cleanup(void *pointer)
{
	free(*(void **)pointer);
}

static inline void close_cleanup(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

DEFINE_CLEANUP(FILE *, fclose)
