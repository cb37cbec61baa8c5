#include "base/intern.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
	MIN_SLOTS = 64,
	MAX_IDS = 1 << 30
};

/* Leaves @index with room for one id beyond @n. Growing empties it. */
static int make_room(struct intern_index *index, size_t n)
{
	if (n < index->n_slots / 2)
		return 0;
	if (n >= MAX_IDS)
		return -ENOMEM;

	size_t n_slots = MIN_SLOTS;
	while (n >= n_slots / 2)
		n_slots *= 2;
	uint32_t *slots = calloc(n_slots, sizeof(*slots));
	if (!slots)
		return -ENOMEM;
	free(index->slots);
	*index = (struct intern_index){ .slots = slots, .n_slots = n_slots };
	return 0;
}

static void index_next(struct intern_index *index, uint64_t hash)
{
	size_t mask = index->n_slots - 1, slot = hash & mask;
	while (index->slots[slot])
		slot = (slot + 1) & mask;
	index->slots[slot] = ++index->n_indexed;
}

int intern_reindex(struct intern_index *index, const void *items, size_t n, size_t size)
{
	int err = make_room(index, n);
	if (err < 0)
		return err;
	while (index->n_indexed < n)
		index_next(index, hash_record((const char *)items + index->n_indexed * size, size));
	return 0;
}

static size_t string_length(const struct string_table *table, uint32_t id)
{
	size_t end = id + 1 < table->offsets.n ? table->offsets.items[id + 1] : table->text.n;
	return end - table->offsets.items[id] - 1;
}

static int find_string(const struct string_table *table, const char *string, size_t length,
		       uint64_t hash)
{
	const struct intern_index *index = &table->index;
	size_t mask = index->n_slots - 1;
	for (size_t slot = hash & mask; index->slots[slot]; slot = (slot + 1) & mask) {
		uint32_t id = index->slots[slot] - 1;
		if (string_length(table, id) == length &&
		    memcmp(string_table_get(table, id), string, length) == 0)
			return (int)id;
	}
	return -1;
}

int string_table_find(const struct string_table *table, const char *string, size_t length)
{
	return table->index.n_slots
		       ? find_string(table, string, length, XXH3_64bits(string, length))
		       : -1;
}

int string_table_add(struct string_table *table, const char *string, size_t length)
{
	struct intern_index *index = &table->index;
	if (make_room(index, table->offsets.n) < 0)
		return -ENOMEM;
	while (index->n_indexed < table->offsets.n)
		index_next(index, XXH3_64bits(string_table_get(table, index->n_indexed),
					      string_length(table, index->n_indexed)));

	uint64_t hash = XXH3_64bits(string, length);
	int id = find_string(table, string, length, hash);
	if (id >= 0)
		return id;

	if (table->text.n + length >= UINT32_MAX || ARRAY_RESERVE(&table->text, length + 1) < 0 ||
	    ARRAY_PUSH(&table->offsets, table->text.n) < 0)
		return -ENOMEM;
	memcpy(table->text.items + table->text.n, string, length);
	table->text.n += length;
	table->text.items[table->text.n++] = '\0';
	index_next(index, hash);
	return (int)table->offsets.n - 1;
}

int string_table_add_buffer(struct string_table *table, const struct buffer *text)
{
	const char *string = (const char *)text->bytes.items ?: "";
	return text->failed ? -ENOMEM : string_table_add(table, string, text->bytes.n);
}

size_t string_table_bytes(const struct string_table *table)
{
	return ARRAY_BYTES(&table->text) + ARRAY_BYTES(&table->offsets) +
	       table->index.n_slots * sizeof(uint32_t);
}

void string_table_release(struct string_table *table)
{
	ARRAY_RELEASE(&table->text);
	ARRAY_RELEASE(&table->offsets);
	free(table->index.slots);
	table->index = (struct intern_index){ 0 };
}
