#include "format/protobuf.h"

#include <endian.h>

#include "base/text/escape.h"

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_64_BITS = 1,
	WIRE_BYTES = 2,
	WIRE_32_BITS = 5,
};

void put_number_even_zero(struct buffer *message, unsigned field, uint64_t value)
{
	put_varint(message, field << 3 | WIRE_VARINT);
	put_varint(message, value);
}

void put_number(struct buffer *message, unsigned field, uint64_t value)
{
	if (value)
		put_number_even_zero(message, field, value);
}

void put_fixed64(struct buffer *message, unsigned field, uint64_t value)
{
	uint64_t bytes = htole64(value);
	put_varint(message, field << 3 | WIRE_64_BITS);
	put_raw(message, &bytes, sizeof(bytes));
}

void put_list_of_one(struct buffer *message, unsigned field, uint64_t value)
{
	size_t size = 1;
	for (uint64_t rest = value >> 7; rest; rest >>= 7)
		size++;
	put_varint(message, field << 3 | WIRE_BYTES);
	put_varint(message, size);
	put_varint(message, value);
}

void put_bytes(struct buffer *message, unsigned field, const void *bytes, size_t size)
{
	put_varint(message, field << 3 | WIRE_BYTES);
	put_varint(message, size);
	put_raw(message, bytes, size);
}

void put_message(struct buffer *message, unsigned field, struct buffer *inner)
{
	message->failed |= inner->failed;
	put_bytes(message, field, inner->bytes.items, inner->bytes.n);
	inner->bytes.n = 0;
}

void put_clean(struct buffer *buffer, struct sized_string raw)
{
	CLEANUP(free) char *copy = strndup(raw.text, raw.length);
	CLEANUP(free) char *clean = copy ? text_clean(copy, TEXT_LINE) : NULL;
	buffer->failed |= !clean;
	put_text(buffer, clean ?: "");
}

void put_string(struct buffer *message, unsigned field, struct sized_string raw)
{
	CLEANUP(buffer_release) struct buffer text = { 0 };
	put_clean(&text, raw);
	put_message(message, field, &text);
}

bool next_field(struct reader *reader, struct field *ret)
{
	if (!reader_left(reader))
		return false;
	uint64_t key = reader_uleb(reader);
	*ret = (struct field){ .number = key >> 3, .body = reader_over(reader->data, 0) };
	size_t start = reader->position;
	switch (key & 7) {
	case WIRE_VARINT:
		ret->value = reader_uleb(reader);
		ret->body = reader_over(reader->data + start, reader->position - start);
		break;
	case WIRE_BYTES: {
		uint64_t size = reader_uleb(reader);
		ret->body = reader_over(reader_bytes(reader, size), size);
		break;
	}
	case WIRE_64_BITS:
		reader_bytes(reader, sizeof(uint64_t));
		break;
	case WIRE_32_BITS:
		reader_bytes(reader, sizeof(uint32_t));
		break;
	default:
		reader_fail(reader);
	}
	if (!ret->number)
		reader_fail(reader);
	return !reader->failed;
}

bool read_numbers(struct reader message, uint64_t *values, size_t n)
{
	for (size_t i = 0; i < n; i++)
		values[i] = 0;
	for (struct field field; next_field(&message, &field);)
		if (field.number < n)
			values[field.number] = field.value;
	return !message.failed;
}
