/* A source file, as annotate splits it into lines. */
#include "debuginfo/source_text.h"

#include <assert.h>

#include "memory_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(close) int fd = memory_file(data, size);
	CLEANUP(source_text_release) struct source_text text = { 0 };
	int err = source_text_read(fd, &text);
	assert(err == 0 || !size);
	for (size_t number = 1; number <= text.lines.n; number++) {
		CLEANUP(free) char *line = source_text_line(&text, number);
		assert(!strpbrk(line, "\t\r\n"));
	}
	return 0;
}
