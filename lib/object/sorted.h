/* Arrays that are built once and then searched by address. */
#pragma once

#include "base/array.h"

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

static inline void array_trim(void *items_pointer, size_t *capacity, size_t n, size_t item_size)
{
	void *items;
	memcpy(&items, items_pointer, sizeof(items));
	if (n && (items = reallocarray(items, n, item_size))) {
		memcpy(items_pointer, &items, sizeof(items));
		*capacity = n;
	}
}
