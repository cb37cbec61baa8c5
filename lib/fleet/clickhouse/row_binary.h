/* ClickHouse's RowBinary: numbers are little-endian, and a length comes first, as a varint. */
#pragma once

#include "base/buffer.h"
#include "profile/string_list.h"

#define PUT_FIXED(rows, type, value) put_raw(rows, &(type){ value }, sizeof(type))

static inline void put_sized_string(struct buffer *rows, const char *text, size_t length)
{
	put_varint(rows, length);
	put_raw(rows, text, length);
}

static inline void put_string(struct buffer *rows, const char *text)
{
	put_sized_string(rows, text, strlen(text));
}

/* Up to its first NUL, if it has one. Empty once @reader has failed. */
static inline struct sized_string read_sized_string(struct reader *reader)
{
	uint64_t length = reader_uleb(reader);
	const char *text = reader_bytes(reader, length);
	return (struct sized_string){ text ?: "", text ? strnlen(text, length) : 0 };
}
