#include "format/protobuf.h"

#include <endian.h>

#include "base/text/escape.h"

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

bool read_numbers(struct reader message, uint64_t *values, size_t n)
{
	for (size_t i = 0; i < n; i++)
		values[i] = 0;
	for (struct field field; next_field(&message, &field);)
		if (field.number < n)
			values[field.number] = field.value;
	return !message.failed;
}
