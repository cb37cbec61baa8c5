/* The files that are installed with the running program, or built beside it. */
#pragma once

#include <limits.h>

#include "base/macro.h"

#define HEAP_LIBRARY "libprofd-heap.so"
#define HEAP_LIBRARY_DIRECTORY "../lib/profd"

/* Looks for @name beside the program, and then in @directory, which is relative to that. */
int companion_find(const char *name, const char *directory, char ret_path[PATH_MAX]);
