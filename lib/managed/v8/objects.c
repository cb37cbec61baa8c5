/* Types, arrays and strings. */
#include <string.h>

#include "abi/v8.h"
#include "managed/v8/heap.h"

enum {
	MAP_TYPE = 12,
	ARRAY_LENGTH = 8,

	FIRST_NON_STRING = 0x80,
	SHAPE_MASK = 7,
	SEQUENTIAL = 0,
	CONCATENATED = 1,
	EXTERNAL = 2,
	SLICED = 3,
	THIN = 5,
	ONE_BYTE = 8,
	UNCACHED = 16, /* only C++ knows where the characters are */
	STRING_LENGTH = 12,
	STRING_FIRST = 16,
	STRING_SECOND = 24,
	MAX_STRING_LINKS = 64,
};

uint32_t object_type(const struct heap *heap, uint64_t object)
{
	uint64_t map = v8_is_object(object) ? object_word(heap, object, 0) : 0;
	/* The collector leaves an object's new address in place of its map, with no tag. */
	heap->memory->was_seen_moving |= map && !v8_is_object(map);
	uint64_t map_of_maps = v8_is_object(map) ? object_word(heap, map, 0) : 0;
	if (!v8_is_object(map_of_maps) ||
	    (uint16_t)object_int(heap, map_of_maps, MAP_TYPE) != heap->layout.type.map)
		return NOT_AN_OBJECT;
	return (uint16_t)object_int(heap, map, MAP_TYPE);
}

uint32_t array_length(const struct heap *heap, uint64_t array)
{
	uint64_t length = object_type(heap, array) == NOT_AN_OBJECT
				  ? 0
				  : object_word(heap, array, ARRAY_LENGTH);
	return (uint32_t)length ? 0 : length >> 32;
}

uint64_t array_item(const struct heap *heap, uint64_t array, uint64_t index)
{
	return index < array_length(heap, array) ? object_word(heap, array, ARRAY_DATA + 8 * index)
						 : 0;
}

struct memory_stream array_bytes(const struct heap *heap, uint64_t array)
{
	uint64_t start = array - 1 + ARRAY_DATA;
	return (struct memory_stream){ heap->memory, start,
				       .end = start + array_length(heap, array) };
}

bool object_is_string(const struct heap *heap, uint64_t object)
{
	return object_type(heap, object) < FIRST_NON_STRING;
}

uint32_t string_length(const struct heap *heap, uint64_t string)
{
	return object_is_string(heap, string) ? MAX(object_int(heap, string, STRING_LENGTH), 0) : 0;
}

static bool read_characters(const struct heap *heap, uint64_t address, bool is_one_byte, uint32_t n,
			    uint16_t *ret)
{
	size_t size = is_one_byte ? n : 2ULL * n;
	if (!(size > MEMORY_BLOCK_BYTES ? memory_read_through : memory_read)(heap->memory, address,
									     ret, size))
		return false;
	for (size_t i = n; is_one_byte && i-- > 0;)
		ret[i] = ((const uint8_t *)ret)[i];
	return true;
}

/* Reads from @start to the end of the flat piece that holds it, at most @n. Returns how many. */
static uint32_t read_piece(const struct heap *heap, uint64_t string, uint64_t start, uint32_t n,
			   uint16_t *ret)
{
	for (size_t i = 0; i < MAX_STRING_LINKS && start < string_length(heap, string); i++) {
		uint32_t type = object_type(heap, string), shape = type & SHAPE_MASK;
		n = MIN(n, string_length(heap, string) - start);
		if (shape == SEQUENTIAL || shape == EXTERNAL) {
			uint64_t data = shape == SEQUENTIAL ? string - 1 + STRING_FIRST
					: type & UNCACHED
						? 0
						: object_word(heap, string, STRING_SECOND);
			bool is_one_byte = type & ONE_BYTE;
			return data && read_characters(heap, data + (start << !is_one_byte),
						       is_one_byte, n, ret)
				       ? n
				       : 0;
		}
		uint64_t first = object_word(heap, string, STRING_FIRST);
		if (shape == SLICED) {
			start += (uint32_t)object_smi(heap, string, STRING_SECOND);
		} else if (shape == CONCATENATED && start >= string_length(heap, first)) {
			start -= string_length(heap, first);
			first = object_word(heap, string, STRING_SECOND);
		} else if (shape != CONCATENATED && shape != THIN) {
			break;
		}
		string = first;
	}
	return 0;
}

bool string_read(const struct heap *heap, uint64_t string, uint32_t start, uint32_t n,
		 uint16_t *ret)
{
	for (uint32_t done = 0, more; done < n; done += more)
		if (!(more = read_piece(heap, string, (uint64_t)start + done, n - done,
					ret + done)))
			return false;
	return true;
}
