/* A DWARF line program. Seed it with a .debug_line section. */
#include "symbol/dwarf_lines.h"

#include <assert.h>

static int check_row(void *context UNUSED, const struct line_row *row)
{
	assert(row->start < row->end);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return dwarf_lines_visit(reader_over(data, size), check_row, NULL);
}
