#include "base/array.h"

enum {
	MIN_CAPACITY = 8
};

int array_grow(void *items_pointer, size_t *capacity, size_t n, size_t extra, size_t item_size)
{
	size_t needed;
	if (__builtin_add_overflow(n, extra, &needed))
		return -ENOMEM;

	size_t grown = MAX(needed, *capacity + *capacity / 2 + MIN_CAPACITY);
	void *items;
	memcpy(&items, items_pointer, sizeof(items));
	items = reallocarray(items, grown, item_size);
	if (!items)
		return -ENOMEM;
	memcpy(items_pointer, &items, sizeof(items));
	*capacity = grown;
	return 0;
}

void array_trim(void *items_pointer, size_t *capacity, size_t n, size_t item_size)
{
	void *items;
	memcpy(&items, items_pointer, sizeof(items));
	if (n && (items = reallocarray(items, n, item_size))) {
		memcpy(items_pointer, &items, sizeof(items));
		*capacity = n;
	}
}
