/* Reads a table of any size through a small buffer, from a file or from memory. */
#pragma once

#include "base/reader.h"

struct byte_source {
	int fd;
	const uint8_t *memory; /* used in place of @fd, if set */
	size_t memory_size;
};

/* Returns how many bytes were there to read. An I/O error reads as the end of the file. */
size_t source_read(const struct byte_source *source, uint64_t offset, void *buffer, size_t size);

enum {
	CURSOR_BUFFER_SIZE = 32 * KIB
};

/* A window onto one range of a source. It is quick when offsets mostly rise. */
struct cursor {
	const struct byte_source *source;
	uint64_t start;
	uint64_t size;
	uint64_t buffer_offset;
	size_t n_buffered;
	size_t n_refills;
	uint8_t buffer[CURSOR_BUFFER_SIZE];
};

void cursor_open(struct cursor *cursor, const struct byte_source *source, uint64_t start,
		 uint64_t size);

/*
 * The bytes from @offset in the range: at least @wanted of them, unless the range ends first.
 * Borrowed until the next call.
 */
struct reader cursor_at(struct cursor *cursor, uint64_t offset, size_t wanted);
