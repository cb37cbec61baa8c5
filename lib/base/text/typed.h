/* What people put around a value in a file of settings. Text is changed in place. */
#pragma once

#include <stdbool.h>

static inline bool is_comment_mark(char c)
{
	return c == '#' || c == ';';
}

/* Text that was pasted from a page has no-break spaces. */
void make_spaces_plain(char *text);

/* Takes quotes, and a comment after a space, off a trimmed @value. */
char *bare_value(char *value);
