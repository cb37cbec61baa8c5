#include "base/wire.h"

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
