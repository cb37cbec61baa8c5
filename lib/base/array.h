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

int array_grow(void *items_pointer, size_t *capacity, size_t n, size_t extra, size_t item_size);

enum {
	HASHED_ITEM_OVERHEAD_BYTES = 24 /* malloc's header, and a part of a hash table's buckets */
};
