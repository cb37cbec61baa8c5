/* Files that live in memory, for the store, which reads and writes only what has a path. */
#pragma once

#include "base/macro.h"

/* NULL on failure, with errno set. */
FILE *memory_file_new(void);

struct memory_path {
	char text[32];
};
struct memory_path memory_file_path(FILE *file);

/* Copies the rest of @in, and flushes @out. -EFBIG beyond @limit bytes. */
int copy_stream(FILE *in, FILE *out, size_t limit);
