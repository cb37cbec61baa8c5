#include "base/text/typed.h"

#include <ctype.h>
#include <string.h>

#include "base/lines.h"

#define NO_BREAK_SPACE "\xc2\xa0"

void make_spaces_plain(char *text)
{
	for (char *space = text; (space = strstr(space, NO_BREAK_SPACE));)
		memset(space, ' ', strlen(NO_BREAK_SPACE));
}

char *bare_value(char *value)
{
	char *quote = *value == '"' || *value == '\'' ? strchr(value + 1, *value) : NULL;
	const char *rest = quote ? quote + 1 + strspn(quote + 1, " \t") : NULL;
	if (rest && (!*rest || is_comment_mark(*rest))) {
		*quote = '\0';
		return value + 1;
	}
	for (char *c = value; *c; c++) {
		if (is_comment_mark(*c) && (c == value || isspace((unsigned char)c[-1]))) {
			*c = '\0';
			break;
		}
	}
	return trim(value);
}
