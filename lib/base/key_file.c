#include "base/key_file.h"

#include <ctype.h>
#include <string.h>

#define MAX_BYTES (1 * MIB)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

static bool is_comment_mark(char c)
{
	return c == '#' || c == ';';
}

/* Takes off quotes, and a comment after a space. */
static char *bare_value(char *value)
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

int key_file_read(FILE *file, char **ret)
{
	CLEANUP(free) char *text = calloc(1, MAX_BYTES + 2);
	if (!text)
		return -ENOMEM;
	size_t size = fread(text, 1, MAX_BYTES + 1, file);
	if (ferror(file))
		return errno ? -errno : -EIO;
	if (size > MAX_BYTES)
		return -EFBIG;
	if (strlen(text) != size)
		return -EILSEQ;
	size_t skipped = strncmp(text, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0;
	*ret = strdup(text + skipped);
	return *ret ? 0 : -ENOMEM;
}

const char *key_file_problem(int err)
{
	if (err == -EFBIG)
		return "it is larger than the limit of 1 MiB";
	return err == -EILSEQ ? "it holds NUL bytes; save it as UTF-8" : strerror(-err);
}

bool key_file_next(struct key_file *file)
{
	while (*file->rest) {
		char *line = file->rest, *end = line + strcspn(line, "\r\n");
		file->rest = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
		file->line++;
		*end = '\0';
		/* Text that was pasted from a page has them. */
		for (char *space = line; (space = strstr(space, NO_BREAK_SPACE));)
			memset(space, ' ', strlen(NO_BREAK_SPACE));
		line = trim(line);
		if (!*line || is_comment_mark(*line))
			continue;
		file->key = trim(strsep(&line, "="));
		file->value = line ? bare_value(trim(line)) : NULL;
		return true;
	}
	return false;
}

bool key_matches(const char *key, const char *typed)
{
	for (; *key && *typed; key++, typed++)
		if (*key != (*typed == '_' || *typed == ' ' ? '-' : tolower((unsigned char)*typed)))
			return false;
	return *key == *typed;
}
