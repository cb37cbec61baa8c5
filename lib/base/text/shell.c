#include "base/text/shell.h"

#include <string.h>

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789@%+=:,./_-"

void write_shell_word(FILE *out, const char *word)
{
	bool is_plain = *word && !word[strspn(word, PLAIN)];
	fputs(is_plain ? "" : "'", out);
	for (; *word; word++)
		if (*word == '\'')
			fputs("'\\''", out);
		else
			fputc(*word, out);
	fputs(is_plain ? "" : "'", out);
}
