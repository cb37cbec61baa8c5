#include "runtime/php/cold_part.h"
#include "unwind/arch/x86_decode.h"
#include "unwind/table.h"

#define MAX_FUNCTION_BYTES (256 * KIB)

enum {
	LONG_BRANCH = X86_TWO_BYTE | 0x80,
	CONDITION_BITS = 0xf,
};

uint64_t cold_part_find(const struct image *image, uint64_t function)
{
	CLEANUP(unwind_table_free) struct unwind_table *table = NULL;
	if (image->file->header.e_machine != EM_X86_64 ||
	    unwind_table_load(image->file, &table) < 0)
		return 0;
	struct file_range range = image_range(image, function);
	struct cursor cursor;
	cursor_open(&cursor, &image->source, range.offset, MIN(range.size, MAX_FUNCTION_BYTES));
	uint64_t start;
	for (uint64_t at = function;
	     unwind_table_function(table, at, &start) && start == function;) {
		struct reader code = cursor_at(&cursor, at - function, X86_MAX_INSTRUCTION_SIZE);
		struct x86_instruction next;
		if (!x86_decode(code.data, code.size, true, &next))
			break;
		at += next.size;
		if ((next.opcode & ~CONDITION_BITS) == LONG_BRANCH &&
		    unwind_table_function(table, at + next.immediate, &start) && start != function)
			return start;
	}
	return 0;
}
