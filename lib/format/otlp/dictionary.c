#include "format/otlp/dictionary.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "format/protobuf.h"

struct message_hash hash_message(const struct buffer *message)
{
	XXH128_hash_t hash = XXH3_128bits(message->bytes.items, message->bytes.n);
	return (struct message_hash){ hash.low64, hash.high64 };
}

uint32_t message_set_add(struct message_set *set, struct buffer *message)
{
	struct message_hash hash = hash_message(message);
	int id = INTERN(&set->hashes, &hash);
	if (id == (int)set->ends.n) {
		put_raw(&set->bytes, message->bytes.items, message->bytes.n);
		set->bytes.failed |= ARRAY_PUSH(&set->ends, set->bytes.bytes.n) < 0;
	}
	set->bytes.failed |= id < 0 || message->failed;
	message->bytes.n = 0;
	return set->bytes.failed ? 0 : id;
}

void message_set_put(const struct message_set *set, uint32_t id, struct buffer *out, unsigned field)
{
	out->failed |= set->bytes.failed;
	if (out->failed)
		return;
	size_t start = id ? set->ends.items[id - 1] : 0, size = set->ends.items[id] - start;
	put_bytes(out, field, size ? set->bytes.bytes.items + start : NULL, size);
}

void message_set_release(struct message_set *set)
{
	INTERNED_RELEASE(&set->hashes);
	ARRAY_RELEASE(&set->ends);
	buffer_release_cleanup(&set->bytes);
}

void dictionary_begin(struct otlp_dictionary *dictionary)
{
	static const uint8_t zeros[TRACE_ID_SIZE];
	dictionary_add_link(dictionary, zeros, zeros);
	for (enum otlp_table table = OTLP_MAPPINGS; table < N_OTLP_TABLES; table++)
		if (table != OTLP_LINKS)
			message_set_add(&dictionary->tables[table], &(struct buffer){ 0 });
}

void dictionary_release(struct otlp_dictionary *dictionary)
{
	for (enum otlp_table table = OTLP_MAPPINGS; table < N_OTLP_TABLES; table++)
		message_set_release(&dictionary->tables[table]);
}

uint32_t dictionary_add_text(struct otlp_dictionary *dictionary, struct sized_string text)
{
	CLEANUP(buffer_release) struct buffer line = { 0 };
	put_clean(&line, text);
	return message_set_add(&dictionary->tables[OTLP_STRINGS], &line);
}

uint32_t dictionary_add_link(struct otlp_dictionary *dictionary,
			     const uint8_t trace_id[TRACE_ID_SIZE],
			     const uint8_t span_id[SPAN_ID_SIZE])
{
	CLEANUP(buffer_release) struct buffer link = { 0 };
	put_bytes(&link, OTLP_LINK_TRACE, trace_id, TRACE_ID_SIZE);
	put_bytes(&link, OTLP_LINK_SPAN, span_id, SPAN_ID_SIZE);
	return message_set_add(&dictionary->tables[OTLP_LINKS], &link);
}

uint32_t dictionary_add_attribute(struct otlp_dictionary *dictionary, uint32_t key,
				  struct buffer *value)
{
	CLEANUP(buffer_release) struct buffer pair = { 0 };
	put_number(&pair, OTLP_PAIR_KEY, key);
	put_message(&pair, OTLP_PAIR_VALUE, value);
	return message_set_add(&dictionary->tables[OTLP_ATTRIBUTES], &pair);
}

void dictionary_put(const struct otlp_dictionary *dictionary, struct buffer *request)
{
	CLEANUP(buffer_release) struct buffer all = { 0 };
	for (enum otlp_table table = OTLP_MAPPINGS; table < N_OTLP_TABLES; table++) {
		const struct message_set *set = &dictionary->tables[table];
		all.failed |= set->bytes.failed;
		for (size_t id = 0; id < set->ends.n; id++)
			message_set_put(set, id, &all, table);
	}
	put_message(request, OTLP_REQUEST_DICTIONARY, &all);
}
