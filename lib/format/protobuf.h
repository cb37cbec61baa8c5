/*
 * The wire format of protocol buffers, a field at a time, so that a reader can stop at its limits
 * before it has built anything.
 */
#pragma once

#include "base/buffer.h"
#include "base/wire.h"
#include "profile/string_list.h"

/* Leaves out 0, which is the default. An element of a packed field is a bare put_varint(). */
void put_number(struct buffer *message, unsigned field, uint64_t value);
void put_bytes(struct buffer *message, unsigned field, const void *bytes, size_t size);

/* For a member of a oneof, whose presence counts. */
void put_number_even_zero(struct buffer *message, unsigned field, uint64_t value);
void put_fixed64(struct buffer *message, unsigned field, uint64_t value);
void put_list_of_one(struct buffer *message, unsigned field, uint64_t value);

/* @raw as a line of valid UTF-8: bare, and as a field. LC_CTYPE must be a UTF-8 locale. */
void put_clean(struct buffer *buffer, struct sized_string raw);
void put_string(struct buffer *message, unsigned field, struct sized_string raw);

/* Empties @inner, for the next use, and passes on its failure. */
void put_message(struct buffer *message, unsigned field, struct buffer *inner);

/* Puts the number in each field below @n in @values, and 0 if absent. False if it is damaged. */
bool read_numbers(struct reader message, uint64_t *values, size_t n);
