/* Growable arrays. A zeroed array is empty and ready for use. */
#pragma once

#include <string.h>

#include "base/macro.h"

#define ARRAY(type)              \
	struct {                 \
		type *items;     \
		size_t n;        \
		size_t capacity; \
	}

typedef ARRAY(uint8_t) byte_array;

/* Makes room for @extra more items. Returns 0 or -ENOMEM. Moves the items. */
#define ARRAY_RESERVE(array, extra)                                                     \
	((size_t)(extra) <= (array)->capacity - (array)->n                              \
		 ? 0                                                                    \
		 : array_grow(&(array)->items, &(array)->capacity, (array)->n, (extra), \
			      sizeof(*(array)->items)))

/* Appends one item, which may be a compound literal. Returns 0 or -ENOMEM. */
#define ARRAY_PUSH(array, ...) \
	(ARRAY_RESERVE(array, 1) < 0 ? -ENOMEM : ((array)->items[(array)->n++] = (__VA_ARGS__), 0))

#define ARRAY_FOR_EACH(item, array)                              \
	for (__typeof__(*(array)->items) *item = (array)->items; \
	     item && item < (array)->items + (array)->n; item++)

#define ARRAY_RELEASE(array) (free((array)->items), memset((array), 0, sizeof(*(array))))
#define ARRAY_BYTES(array) ((array)->capacity * sizeof(*(array)->items))

/* For CLEANUP(array). Its first member is its items. */
#define array_cleanup free_cleanup

/* qsort() may not be given the NULL of an empty array. */
#define ARRAY_SORT(array, compare) \
	((array)->n ? qsort((array)->items, (array)->n, sizeof(*(array)->items), compare) : (void)0)
#define ARRAY_SORT_R(array, compare, context)                                                     \
	((array)->n                                                                               \
		 ? qsort_r((array)->items, (array)->n, sizeof(*(array)->items), compare, context) \
		 : (void)0)

/*
 * Sorts by @member, an unsigned integer, and keeps the order of equals. On long arrays it is many
 * times faster than qsort(). Returns 0 or -ENOMEM.
 */
#define ARRAY_SORT_BY(array, member)                                    \
	radix_sort((array)->items, (array)->n, sizeof(*(array)->items), \
		   offsetof(__typeof__(*(array)->items), member), sizeof((array)->items->member))

/* Inline, so that copying is specialised to the item's size. */
static inline __attribute__((always_inline)) int radix_sort(void *items, size_t n, size_t size,
							    size_t key_offset, size_t key_size)
{
	if (n < 2)
		return 0;
	CLEANUP(free) uint8_t *spare = reallocarray(NULL, n, size);
	if (!spare)
		return -ENOMEM;
	uint8_t *from = items, *to = spare;
	uint64_t first = 0, varying = 0;
	memcpy(&first, from + key_offset, key_size);
	for (size_t i = 1; i < n; i++) {
		uint64_t key = 0;
		memcpy(&key, from + i * size + key_offset, key_size);
		varying |= key ^ first;
	}
	for (size_t byte = key_offset; varying; byte++, varying >>= 8) {
		if (!(varying & UINT8_MAX))
			continue;
		size_t places[UINT8_MAX + 2] = { 0 };
		for (size_t i = 0; i < n; i++)
			places[from[i * size + byte] + 1]++;
		for (size_t i = 1; i <= UINT8_MAX; i++)
			places[i] += places[i - 1];
		for (size_t i = 0; i < n; i++)
			memcpy(to + places[from[i * size + byte]]++ * size, from + i * size, size);
		uint8_t *sorted = to;
		to = from;
		from = sorted;
	}
	if (from != items)
		memcpy(items, from, n * size);
	return 0;
}

/* Keeps, in order, each *@item for which @condition holds. */
#define ARRAY_KEEP_IF(item, array, condition)                     \
	do {                                                      \
		size_t n_kept = 0;                                \
		ARRAY_FOR_EACH(item, array)                       \
			if (condition)                            \
				(array)->items[n_kept++] = *item; \
		(array)->n = n_kept;                              \
	} while (0)

/* How many items of @array, which is sorted by @member, have it at or below @key. */
#define COUNT_UP_TO(array, member, key)                              \
	({                                                           \
		size_t low_ = 0, high_ = (array)->n;                 \
		while (low_ < high_) {                               \
			size_t middle_ = low_ + (high_ - low_) / 2;  \
			if ((array)->items[middle_].member <= (key)) \
				low_ = middle_ + 1;                  \
			else                                         \
				high_ = middle_;                     \
		}                                                    \
		low_;                                                \
	})

/* For qsort: -1, 0 or 1. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Gives back the room that @array does not use. Moves the items. */
#define ARRAY_TRIM(array) \
	array_trim(&(array)->items, &(array)->capacity, (array)->n, sizeof(*(array)->items))

int array_grow(void *items_pointer, size_t *capacity, size_t n, size_t extra, size_t item_size);
void array_trim(void *items_pointer, size_t *capacity, size_t n, size_t item_size);

enum {
	HASHED_ITEM_OVERHEAD_BYTES = 24 /* malloc's header, and a part of a hash table's buckets */
};
