/* ClickHouse's RowBinary: numbers are little-endian, and a length comes first, as a varint. */
#pragma once

#include "format/protobuf.h"
#include "profile/string_list.h"

#define PUT_FIXED(message, type, value) put_raw(message, &(type){ value }, sizeof(type))

static inline void put_sized_string(struct message *message, const char *text, size_t length)
{
	put_varint(message, length);
	put_raw(message, text, length);
}

static inline void put_string(struct message *message, const char *text)
{
	put_sized_string(message, text, strlen(text));
}

/* Up to its first NUL, if it has one. Empty once @reader has failed. */
static inline struct sized_string read_sized_string(struct reader *reader)
{
	uint64_t length = reader_uleb(reader);
	const char *text = reader_bytes(reader, length);
	return (struct sized_string){ text ?: "", text ? strnlen(text, length) : 0 };
}
