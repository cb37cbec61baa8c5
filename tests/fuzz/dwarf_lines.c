/* A DWARF line program. Seed it with a .debug_line section. */
#include "debuginfo/dwarf_lines.h"

#include <assert.h>

static int check_row(void *context UNUSED, const struct line_row *row)
{
	assert(row->start < row->end);
	return 0;
}

static int check_digest(void *context UNUSED, uint64_t file UNUSED, const uint8_t md5[MD5_SIZE])
{
	assert(memcmp(md5, (uint8_t[MD5_SIZE]){ 0 }, MD5_SIZE) != 0);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return dwarf_lines_visit(reader_over(data, size), check_row, NULL)
		       ?: dwarf_lines_visit_digests(reader_over(data, size), check_digest, NULL);
}
