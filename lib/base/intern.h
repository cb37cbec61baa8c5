/*
 * Interning: equal values get equal ids, dense from 0 in order of first sight. A zeroed table is
 * empty and ready for use. Not thread-safe.
 */
#pragma once

#include "base/buffer.h"

/* Open addressing over ids; the values stay in their owner's array. */
struct intern_index {
	uint32_t *slots; /* id + 1, or 0 for a free slot */
	size_t n_slots;	 /* a power of two */
	size_t n_indexed;
};

/*
 * An array of distinct fixed-size records. They are compared by bytes, so @type has no padding.
 * Records appended with ARRAY_PUSH are indexed by the next INTERN: a decoder pays for no hashing.
 */
#define INTERNED(type)                     \
	struct {                           \
		type *items;               \
		size_t n;                  \
		size_t capacity;           \
		struct intern_index index; \
	}

/* The id of *@record, which is added if new and must not point into @table, or -ENOMEM. */
#define INTERN(table, record)                                                  \
	(ARRAY_RESERVE(table, 1) < 0                                           \
		 ? -ENOMEM                                                     \
		 : intern_record(&(table)->index, (table)->items, &(table)->n, \
				 1 ? (record) : (table)->items, sizeof(*(table)->items)))

/*
 * For an @array that has an item for each id of some table: appends the item for @id if that is
 * new. Gives @id, which may be the table's error, or -ENOMEM.
 */
#define PUSH_IF_NEW(array, id, ...)                                    \
	({                                                             \
		int id_ = (id);                                        \
		bool is_new_ = id_ == (int)(array)->n;                 \
		(is_new_ ? ARRAY_PUSH(array, __VA_ARGS__) : 0) ?: id_; \
	})

#define INTERNED_RELEASE(table) (free((table)->index.slots), ARRAY_RELEASE(table))
#define INTERNED_BYTES(table) (ARRAY_BYTES(table) + (table)->index.n_slots * sizeof(uint32_t))

static inline uint64_t hash_u64(uint64_t value)
{
	unsigned __int128 product = (unsigned __int128)value * 0x9e3779b97f4a7c15ULL;
	return (uint64_t)(product >> 64) ^ (uint64_t)product;
}

static inline uint64_t hash_record(const void *record, size_t size)
{
	uint64_t hash = 0x243f6a8885a308d3ULL;
	for (size_t offset = 0; offset < size; offset += sizeof(uint64_t)) {
		uint64_t word = 0;
		memcpy(&word, (const char *)record + offset, MIN(size - offset, sizeof(word)));
		hash = hash_u64(hash ^ word);
	}
	return hash_u64(hash);
}

int intern_reindex(struct intern_index *index, const void *items, size_t n, size_t size);

/* Inline, so that hashing and comparing are specialised to the record's size. */
static inline __attribute__((always_inline)) int
intern_record(struct intern_index *index, void *items, size_t *n, const void *record, size_t size)
{
	if (UNLIKELY(*n >= index->n_slots / 2 || index->n_indexed != *n) &&
	    intern_reindex(index, items, *n, size) < 0)
		return -ENOMEM;

	size_t mask = index->n_slots - 1, slot = hash_record(record, size) & mask;
	for (; index->slots[slot]; slot = (slot + 1) & mask)
		if (memcmp((char *)items + (index->slots[slot] - 1) * size, record, size) == 0)
			return (int)index->slots[slot] - 1;

	memcpy((char *)items + *n * size, record, size);
	index->slots[slot] = index->n_indexed = ++*n;
	return (int)*n - 1;
}

/*
 * Sets @ret_ids to the id of each of the @n @records, or to -1 if it is not indexed. Their searches
 * go in step, so that the cache misses overlap.
 */
#define INTERNED_FIND_ALL(table, records, n, ret_ids)                                       \
	intern_find_all(&(table)->index, (table)->items, 1 ? (records) : (table)->items, n, \
			sizeof(*(table)->items), ret_ids)

static inline __attribute__((always_inline)) void intern_find_all(const struct intern_index *index,
								  const void *table,
								  const void *records, size_t n,
								  size_t size, int *ret_ids)
{
	if (!index->n_slots) {
		memset(ret_ids, -1, n * sizeof(*ret_ids));
		return;
	}
	const char *items = table;
	const uint32_t *slots = index->slots;
	size_t mask = index->n_slots - 1;
	for (size_t i = 0; i < n; i++) {
		ret_ids[i] = (int)(hash_record((const char *)records + i * size, size) & mask);
		prefetch(&slots[ret_ids[i]]);
	}
	for (size_t i = 0; i < n; i++)
		prefetch(items + (MAX(slots[ret_ids[i]], 1) - 1) * size);
	for (size_t i = 0; i < n; i++) {
		size_t slot = ret_ids[i];
		while (slots[slot] && memcmp(items + (slots[slot] - 1) * size,
					     (const char *)records + i * size, size) != 0)
			slot = (slot + 1) & mask;
		ret_ids[i] = (int)slots[slot] - 1;
	}
}

/* Distinct strings, which hold any bytes but NUL. */
struct string_table {
	ARRAY(char) text;	 /* every string with its NUL, in order of id */
	ARRAY(uint32_t) offsets; /* into @text, by id */
	struct intern_index index;
};

/* The id of the @length bytes at @string, which must not point into @table, or -ENOMEM. */
int string_table_add(struct string_table *table, const char *string, size_t length);
int string_table_add_buffer(struct string_table *table, const struct buffer *text);

/* Its id, or -1 if it is not indexed. */
int string_table_find(const struct string_table *table, const char *string, size_t length);

/* Borrowed until the next string is added. */
static inline const char *string_table_get(const struct string_table *table, uint32_t id)
{
	return table->text.items + table->offsets.items[id];
}

size_t string_table_bytes(const struct string_table *table);
void string_table_release(struct string_table *table);
