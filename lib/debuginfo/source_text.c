#include "debuginfo/source_text.h"

#include <sys/stat.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
	TAB_WIDTH = 4,
	MAX_LINE_BYTES = 1024,
};

/* From libiberty, which installs no header for it. */
void *md5_buffer(const char *buffer, size_t length, void *result);

/* Returns the new size. */
static size_t drop_returns(char *bytes, size_t size)
{
	size_t n = 0;
	for (size_t i = 0; i < size; i++)
		if (bytes[i] != '\r' || bytes[i + 1] != '\n')
			bytes[n++] = bytes[i];
	bytes[n] = '\0';
	return n;
}

/* Compilers take a lone CR for a line end too. */
static int split_lines(struct source_text *text, size_t size)
{
	char *next = text->bytes, *end = next + size;
	if (strncmp(next, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
		next += strlen(BYTE_ORDER_MARK);
	while (next < end) {
		if (ARRAY_PUSH(&text->lines, next) < 0)
			return -ENOMEM;
		while (next < end && *next != '\n' && *next != '\r')
			next++;
		*next++ = '\0';
	}
	return 0;
}

int source_text_read(int fd, struct source_text *ret)
{
	struct stat status;
	if (fstat(fd, &status) < 0)
		return -errno;
	if ((uint64_t)status.st_size > MAX_SOURCE_BYTES)
		return -EFBIG;
	ret->bytes = calloc(status.st_size + 1, 1);
	if (!ret->bytes)
		return -ENOMEM;
	ssize_t size = pread(fd, ret->bytes, status.st_size, 0);
	if (size < 0)
		return -errno;
	md5_buffer(ret->bytes, size, ret->md5);
	size_t plain_size = drop_returns(ret->bytes, size);
	md5_buffer(ret->bytes, plain_size, ret->plain_md5);
	return split_lines(ret, plain_size);
}

bool source_text_has_md5(const struct source_text *text, const uint8_t md5[MD5_SIZE])
{
	return memcmp(md5, text->md5, MD5_SIZE) == 0 || memcmp(md5, text->plain_md5, MD5_SIZE) == 0;
}

void source_text_release_cleanup(struct source_text *text)
{
	free(text->bytes);
	ARRAY_RELEASE(&text->lines);
}

char *source_text_line(const struct source_text *text, size_t number)
{
	char line[MAX_LINE_BYTES + TAB_WIDTH];
	size_t length = 0;
	for (const char *next = text->lines.items[number - 1]; *next && length < MAX_LINE_BYTES;
	     next++)
		do
			line[length++] = *next == '\t' ? ' ' : *next;
		while (*next == '\t' && length % TAB_WIDTH);
	while (length && line[length - 1] == ' ')
		length--;
	return strndup(line, length);
}
