#include "runtime/cpython/cold_part.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"

enum {
	SEARCHED_BYTES = 8 * KIB,
	MAX_FUNCTION_BYTES = 128 * KIB,
	BRANCH_BYTES = 6,
	MIN_BRANCHES = 9,
	MAX_BRANCHES = 64,
};

static int compare_addresses(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* Conditional branches leave a function only for that part. Some bytes just look like one. */
uint64_t find_cold_part(const struct image *image, uint64_t function)
{
	uint8_t code[SEARCHED_BYTES];
	struct file_range range = image_range(image, function);
	size_t size =
		source_read(&image->source, range.offset, code, MIN(range.size, sizeof(code)));
	uint64_t targets[MAX_BRANCHES];
	size_t n = 0;
	for (size_t i = 0; i + BRANCH_BYTES <= size && n < MAX_BRANCHES; i++) {
		int32_t distance;
		memcpy(&distance, code + i + 2, sizeof(distance));
		uint64_t target = function + i + BRANCH_BYTES + distance;
		if (code[i] == 0x0f && (code[i + 1] & 0xf0) == 0x80 &&
		    target - function > MAX_FUNCTION_BYTES && image_code_segment(image, target))
			targets[n++] = target;
	}
	if (n < MIN_BRANCHES)
		return 0;
	qsort(targets, n, sizeof(*targets), compare_addresses);
	return targets[n / 2];
}
