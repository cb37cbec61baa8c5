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
