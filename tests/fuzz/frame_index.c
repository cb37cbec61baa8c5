/* The index of an .eh_frame or .debug_frame section. The first byte says which, and for what. */
#include "unwind/elfutils/frame_index.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size)
		return 0;
	struct frame_section section = { .bytes = data + 1,
					 .size = size - 1,
					 .address = 0x2000,
					 .word_size = data[0] & 1 ? 4 : 8,
					 .is_debug = data[0] & 2 };
	struct frame_index index = { 0 };
	int err = frame_index_build(&section, &index);
	assert(err == 0 && section.size < size);
	int32_t last = INT32_MIN;
	ARRAY_FOR_EACH(entry, &index.entries) {
		assert(entry->start >= last && (size_t)entry->description < section.size);
		last = entry->start;
		uint64_t address = section.address + entry->start, start;
		assert(frame_index_find(&section, &index, address, &start));
		assert(start == address);
		if (frame_index_find(&section, &index, address + 9, &start))
			assert(address + 9 - start <= 9);
	}
	frame_index_release(&index);
	return 0;
}
