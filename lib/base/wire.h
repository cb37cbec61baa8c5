/* Reads the wire format of protocol buffers, a field at a time. It allocates nothing. */
#pragma once

#include "base/reader.h"

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_64_BITS = 1,
	WIRE_BYTES = 2,
	WIRE_32_BITS = 5,
};

struct field {
	uint64_t number;
	uint64_t value;	    /* of a number, or else 0 */
	struct reader body; /* of a string or a message; for a number, a packed field of one */
};

/* False at the end, and if the bytes make no sense: then @reader has failed. */
bool next_field(struct reader *reader, struct field *ret);
