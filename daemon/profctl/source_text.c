#include "profctl/source_text.h"

#include <sys/stat.h>

#include "base/clock.h"
#include "profctl/debug_files.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
	TAB_WIDTH = 4,
	MAX_LINE_BYTES = 1024,
};

static int open_source(const char *path, const char *directory)
{
	char root[PATH_MAX];
	snprintf(root, sizeof(root), "%s/", directory ?: "");
	for (const char *ending = path; directory && ending; ending = strchr(ending + 1, '/')) {
		int fd = open_regular(root, ending);
		if (fd >= 0)
			return fd;
	}
	return open_regular("", path);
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
		size_t length = next < end && next[0] == '\r' && next[1] == '\n' ? 2 : 1;
		*next = '\0';
		next += length;
	}
	return 0;
}

int source_text_read(const char *path, const char *directory, struct source_text *ret)
{
	CLEANUP(close) int fd = open_source(path, directory);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) < 0)
		return fd < 0 ? fd : -errno;
	if ((uint64_t)status.st_size > MAX_SOURCE_BYTES)
		return -EFBIG;
	ret->changed_ns = timespec_ns(status.st_mtim);
	ret->bytes = calloc(status.st_size + 1, 1);
	if (!ret->bytes)
		return -ENOMEM;
	ssize_t size = read(fd, ret->bytes, status.st_size);
	return size < 0 ? -errno : split_lines(ret, size);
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
