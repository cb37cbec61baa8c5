/* The text of a source file that debug information names. */
#pragma once

#include "base/array.h"

#define MAX_SOURCE_BYTES (64 * MIB)

struct source_text {
	char *bytes;
	ARRAY(const char *) lines; /* the first is line 1; without line ends */
	int64_t changed_ns;
};

/*
 * With a @directory, each ending of @path is tried below it first, the longest first. Only a
 * regular file is opened. -EFBIG beyond the limit. *@ret starts zeroed, and is released in any
 * case.
 */
int source_text_read(const char *path, const char *directory, struct source_text *ret);

/* For CLEANUP(source_text_release). */
void source_text_release_cleanup(struct source_text *text);

/* Line @number with its tabs as spaces, and cut if it is huge. The caller frees it. */
char *source_text_line(const struct source_text *text, size_t number);
