/*
 * The wire format of protocol buffers, a field at a time, so that a reader can stop at its limits
 * before it has built anything.
 */
#pragma once

#include "base/array.h"
#include "base/reader.h"

/* Zeroed, it is empty. If memory runs out @failed sticks, and passes to an enclosing message. */
struct message {
	ARRAY(uint8_t) bytes;
	bool failed;
};

/* For CLEANUP(message_release). */
static inline void message_release_cleanup(struct message *message)
{
	ARRAY_RELEASE(&message->bytes);
}

void put_raw(struct message *message, const void *bytes, size_t size);

/* A bare number: one element of a packed field. */
void put_varint(struct message *message, uint64_t value);

/* Leaves out 0, which is the default. */
void put_number(struct message *message, unsigned field, uint64_t value);
void put_bytes(struct message *message, unsigned field, const void *bytes, size_t size);

/* Empties @inner, for the next use. */
void put_message(struct message *message, unsigned field, struct message *inner);

struct field {
	uint64_t number;
	uint64_t value;	    /* of a number, or else 0 */
	struct reader body; /* of a string or a message; for a number, a packed field of one */
};

/* False at the end, and if the bytes make no sense: then @reader has failed. */
bool next_field(struct reader *reader, struct field *ret);

/* Puts the number in each field below @n in @values, and 0 if absent. False if it is damaged. */
bool read_numbers(struct reader message, uint64_t *values, size_t n);
