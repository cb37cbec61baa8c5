/* The text of a source file that debug information names. */
#pragma once

#include "base/array.h"
#include "debuginfo/dwarf_lines.h"

#define MAX_SOURCE_BYTES (64 * MIB)

struct source_text {
	char *bytes;
	ARRAY(const char *) lines; /* the first is line 1; without line ends */
	uint8_t md5[MD5_SIZE];
	uint8_t plain_md5[MD5_SIZE]; /* as it would be with the line ends of Unix */
};

/* -EFBIG beyond the limit. *@ret starts zeroed, and is released in any case. */
int source_text_read(int fd, struct source_text *ret);

bool source_text_has_md5(const struct source_text *text, const uint8_t md5[MD5_SIZE]);

/* For CLEANUP(source_text_release). */
void source_text_release_cleanup(struct source_text *text);

/* Line @number with its tabs as spaces, and cut if it is huge. The caller frees it. */
char *source_text_line(const struct source_text *text, size_t number);
