#include "format/protobuf.h"

void put_number(struct buffer *message, unsigned field, uint64_t value)
{
	if (!value)
		return;
	put_varint(message, field << 3 | WIRE_VARINT);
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

bool read_numbers(struct reader message, uint64_t *values, size_t n)
{
	memset(values, 0, n * sizeof(*values));
	for (struct field field; next_field(&message, &field);)
		if (field.number < n)
			values[field.number] = field.value;
	return !message.failed;
}
