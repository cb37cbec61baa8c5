#include "base/lines.h"

#include <ctype.h>
#include <string.h>

#define MAX_FILE_BYTES (1 * MIB)

static void skip(struct text_span *text, const char *prefix)
{
	size_t length = strlen(prefix);
	if ((size_t)(text->end - text->start) >= length && memcmp(text->start, prefix, length) == 0)
		text->start += length;
}

struct text_span take_line(struct text_span *rest)
{
	skip(rest, "\xef\xbb\xbf");
	struct text_span line = { rest->start, rest->start };
	while (line.end < rest->end && *line.end != '\n' && *line.end != '\r')
		line.end++;
	rest->start = line.end;
	skip(rest, "\r");
	skip(rest, "\n");
	return line;
}

const char *read_lines(FILE *file, char **ret)
{
	CLEANUP(free) char *text = malloc(MAX_FILE_BYTES + 2);
	if (!text)
		return strerror(ENOMEM);
	size_t size = fread(text, 1, MAX_FILE_BYTES + 1, file);
	if (ferror(file))
		return strerror(errno);
	if (size > MAX_FILE_BYTES)
		return "it is larger than the limit of 1 MiB";
	if (memchr(text, '\0', size))
		return "it holds NUL bytes; save it as UTF-8";

	char *out = text;
	for (struct text_span rest = { text, text + size }; rest.start < rest.end; *out++ = '\n') {
		struct text_span line = take_line(&rest);
		memmove(out, line.start, line.end - line.start);
		out += line.end - line.start;
	}
	*out = '\0';
	*ret = TAKE(text);
	return NULL;
}

char *trim(char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	for (char *end = text + strlen(text); end > text && isspace((unsigned char)end[-1]);)
		*--end = '\0';
	return text;
}
