/*
 * The one way to read foreign bytes. A read past the end gives zero and sets @failed, which
 * sticks, so a parser may check once after a run of reads. Integers are little-endian.
 */
#pragma once

#include <string.h>

#include "base/macro.h"

struct reader {
	const uint8_t *data;
	size_t size;
	size_t position;
	bool failed;
};

static inline struct reader reader_over(const void *data, size_t size)
{
	return (struct reader){ .data = data, .size = size };
}

static inline size_t reader_left(const struct reader *reader)
{
	return reader->size - reader->position;
}

static inline void reader_fail(struct reader *reader)
{
	reader->failed = true;
	reader->position = reader->size;
}

static inline void reader_seek(struct reader *reader, uint64_t position)
{
	if (position > reader->size || reader->failed)
		reader_fail(reader);
	else
		reader->position = position;
}

/* The next @size bytes, borrowed, or NULL. */
static inline const void *reader_bytes(struct reader *reader, uint64_t size)
{
	if (UNLIKELY(size > reader_left(reader) || !reader->data)) {
		reader_fail(reader);
		return NULL;
	}
	reader->position += size;
	return reader->data + reader->position - size;
}

/* An unsigned integer of @size bytes, at most 8. */
static inline uint64_t reader_uint(struct reader *reader, size_t size)
{
	uint64_t value = 0;
	const void *bytes = reader_bytes(reader, size);
	if (bytes)
		memcpy(&value, bytes, size);
	return value;
}

/* A signed integer of 1 to 8 bytes. */
static inline int64_t reader_int(struct reader *reader, size_t size)
{
	unsigned spare_bits = 64 - 8 * size;
	return (int64_t)(reader_uint(reader, size) << spare_bits) >> spare_bits;
}

static inline uint64_t reader_uleb(struct reader *reader)
{
	uint64_t value = 0;
	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint64_t byte = reader_uint(reader, 1);
		value |= (byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return value;
	}
	reader_fail(reader);
	return 0;
}

/* A NUL-terminated string, borrowed, or NULL. */
static inline const char *reader_string(struct reader *reader)
{
	size_t left = reader_left(reader);
	size_t length = left ? strnlen((const char *)reader->data + reader->position, left) : 0;
	return reader_bytes(reader, length + 1);
}
