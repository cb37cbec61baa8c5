/*
 * The tables that all profiles of an OTLP request share. An entry is known by its encoded bytes, so
 * none stands twice, whichever profile it came from. Text is raw, and goes out as a line of UTF-8.
 */
#pragma once

#include "base/intern.h"
#include "format/otlp/fields.h"
#include "profile/string_list.h"

enum {
	TRACE_ID_SIZE = 16,
	SPAN_ID_SIZE = 8,
};

struct message_hash {
	uint64_t low, high;
};

struct message_hash hash_message(const struct buffer *message);

/* Distinct messages, with ids dense from 0. Zeroed, it is empty. A failure sticks in @bytes. */
struct message_set {
	INTERNED(struct message_hash) hashes;
	ARRAY(size_t) ends; /* in @bytes */
	struct buffer bytes;
};

/* Gives the id, or 0 after a failure. Empties @message, for the next use. */
uint32_t message_set_add(struct message_set *set, struct buffer *message);

/* Appends message @id to @out as its @field. */
void message_set_put(const struct message_set *set, uint32_t id, struct buffer *out,
		     unsigned field);
void message_set_release(struct message_set *set);

struct otlp_dictionary {
	struct message_set tables[N_OTLP_TABLES];
};

/* Gives each table the entry 0 that the protocol demands, unless it has it. It starts zeroed. */
void dictionary_begin(struct otlp_dictionary *dictionary);
void dictionary_release(struct otlp_dictionary *dictionary);

/* Each gives an index. Add only what is referred to. */
uint32_t dictionary_add_text(struct otlp_dictionary *dictionary, struct sized_string text);
uint32_t dictionary_add_link(struct otlp_dictionary *dictionary,
			     const uint8_t trace_id[TRACE_ID_SIZE],
			     const uint8_t span_id[SPAN_ID_SIZE]);

/* @key is the index of a string. @value is an AnyValue, and is emptied. */
uint32_t dictionary_add_attribute(struct otlp_dictionary *dictionary, uint32_t key,
				  struct buffer *value);

/* Appends it to @request, and passes on any failure. */
void dictionary_put(const struct otlp_dictionary *dictionary, struct buffer *request);
