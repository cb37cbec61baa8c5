/*
 * What each machine reads from the code of one of Ruby's functions, for internals.c. Each takes the
 * function's address, which may be 0, and returns 0 for what it does not find.
 */
#pragma once

#include "runtime/ruby/internals.h"

enum {
	SHORT_BYTES = 384, /* within which each of the small functions shows what is sought */
	RUN_BYTES = 1024,
	SYMBOLS_ARRAY = 16, /* within ruby_global_symbols, which begins with a 32-bit count */
};

/* Returns how many of the first @size bytes there are. */
size_t ruby_read_code(const struct image *image, uint64_t function, uint8_t *code, size_t size);

/* The first jump that leaves the scanned code, unless a return comes before it. */
uint64_t ruby_find_tail_call(const struct image *image, uint64_t function);

/* @function begins by loading the current context, in one of the ways of thread-local storage. */
void ruby_find_context(const struct image *image, uint64_t function, struct ruby_internals *found);

/* The search for a name checks the count, and then loads the array. */
uint64_t ruby_find_symbols(const struct image *image, uint64_t function);

/* Of the functions that @run calls, only the loop goes from its prologue to a computed jump. */
uint64_t ruby_find_core(const struct image *image, uint64_t run);

/* @function adds a multiple of its argument to a field of the VM. */
uint32_t ruby_find_shapes(const struct image *image, uint64_t function);
