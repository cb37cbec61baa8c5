#include "debuginfo/source_text.h"

#include <sys/stat.h>

#include "base/lines.h"

enum {
	TAB_WIDTH = 4,
	MAX_LINE_BYTES = 1024,
};

/* From libiberty, which installs no header for it. */
void *md5_buffer(const char *buffer, size_t length, void *result);

static int digest(struct source_text *text, size_t size)
{
	CLEANUP(free) char *plain = malloc(size + 1);
	if (!plain)
		return -ENOMEM;
	size_t n = 0;
	for (size_t i = 0; i < size; i++)
		if (text->bytes[i] != '\r' || text->bytes[i + 1] != '\n')
			plain[n++] = text->bytes[i];
	md5_buffer(text->bytes, size, text->md5);
	md5_buffer(plain, n, text->plain_md5);
	return 0;
}

static int split_lines(struct source_text *text, size_t size)
{
	for (struct text_span rest = { text->bytes, text->bytes + size }; rest.start < rest.end;) {
		struct text_span line = take_line(&rest);
		text->bytes[line.end - text->bytes] = '\0';
		if (ARRAY_PUSH(&text->lines, line.start) < 0)
			return -ENOMEM;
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
	return digest(ret, size) ?: split_lines(ret, size);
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
