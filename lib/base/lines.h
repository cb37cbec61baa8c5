/* Lines of UTF-8 text, as editors save them. No other encoding is looked for. */
#pragma once

#include "base/macro.h"

struct text_span {
	const char *start;
	const char *end;
};

/*
 * Takes a line off *@rest, without its end, which is LF, CRLF or CR, or a byte-order mark.
 * Any line may start with a mark, as in files that were joined with cat.
 */
struct text_span take_line(struct text_span *rest);

/*
 * All the lines of a file of at most 1 MiB, as one string with LF after each, which the caller
 * frees. Returns NULL, or else why the file cannot be read.
 */
const char *read_lines(FILE *file, char **ret);

/* Cuts white space off both ends. */
char *trim(char *text);
