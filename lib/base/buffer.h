/* Bytes that are being put together. If memory runs out @failed sticks, so it is checked once. */
#pragma once

#include "base/array.h"
#include "base/reader.h"

/* Zeroed, it is empty. */
struct buffer {
	byte_array bytes;
	bool failed;
};

/* For CLEANUP(buffer_release). It leaves the buffer as new. */
static inline void buffer_release_cleanup(struct buffer *buffer)
{
	free(buffer->bytes.items);
	*buffer = (struct buffer){ 0 };
}

static inline bool buffer_make_room(struct buffer *buffer, size_t size)
{
	if (UNLIKELY(ARRAY_RESERVE(&buffer->bytes, size) < 0))
		buffer->failed = true;
	return !buffer->failed;
}

void put_raw(struct buffer *buffer, const void *bytes, size_t size);

static inline void put_text(struct buffer *buffer, const char *text)
{
	put_raw(buffer, text, strlen(text));
}

/* What reader_uleb() reads, in at most 10 bytes. */
static inline void put_varint(struct buffer *buffer, uint64_t value)
{
	if (!buffer_make_room(buffer, 10))
		return;
	uint8_t *next = buffer->bytes.items + buffer->bytes.n;
	for (; value >= 0x80; value >>= 7)
		*next++ = value | 0x80;
	*next++ = value;
	buffer->bytes.n = next - buffer->bytes.items;
}

static inline struct reader buffer_reader(const struct buffer *buffer)
{
	return reader_over(buffer->bytes.items, buffer->bytes.n);
}
