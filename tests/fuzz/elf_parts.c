/* A sparse copy of an ELF file's parts. Seed it with small programs and libraries. */
#include <assert.h>

#include "memory_file.h"
#include "object/parts.h"

static void check_ranges(const file_ranges *ranges, size_t size)
{
	uint64_t end = 0;
	ARRAY_FOR_EACH(range, ranges) {
		assert(range->offset >= end && range->size && range->size <= size - range->offset);
		end = range->offset + range->size;
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(close) int fd = memory_file(data, size);
	const struct object_place source = { .fd = fd };
	CLEANUP(close) int copy_fd = object_copy_headers(source);
	CLEANUP(object_file_close) struct object_file *file = NULL;
	CLEANUP(object_parts) struct object_parts parts = { 0 };
	if (copy_fd < 0 || object_file_open(copy_fd, "input", &file) < 0 ||
	    object_list_parts(file, &parts) < 0)
		return 0;
	check_ranges(&parts.tables, size);
	check_ranges(&parts.code, size);
	ARRAY_FOR_EACH(range, &parts.tables) {
		int err = object_copy_range(source, *range, copy_fd);
		assert(err == 0);
	}
	assert(object_hash_tables(source, &parts) ==
	       object_hash_tables((struct object_place){ .fd = copy_fd }, &parts));
	return 0;
}
