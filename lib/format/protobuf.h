/*
 * The wire format of protocol buffers, a field at a time, so that a reader can stop at its limits
 * before it has built anything.
 */
#pragma once

#include "base/buffer.h"
#include "base/wire.h"

/* Leaves out 0, which is the default. An element of a packed field is a bare put_varint(). */
void put_number(struct buffer *message, unsigned field, uint64_t value);
void put_bytes(struct buffer *message, unsigned field, const void *bytes, size_t size);

/* Empties @inner, for the next use, and passes on its failure. */
void put_message(struct buffer *message, unsigned field, struct buffer *inner);

/* Puts the number in each field below @n in @values, and 0 if absent. False if it is damaged. */
bool read_numbers(struct reader message, uint64_t *values, size_t n);
