/* What a process offers as its code's names and lines, and CPython as its layout. */
#include <assert.h>

#include "runtime/code_table.h"
#include "runtime/cpython/debug_offsets.h"
#include "runtime/cpython/lines.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static __u64 known[N_KNOWN_CODES];
	struct code_table table = { known, .max_bytes = 1 * KIB };
	code_table_learn(&table, 1, reader_over(data, size));
	for (const struct code *code = table.codes; code; code = code->hh.next) {
		assert(code_table_find(&table, 1, code->key.id) == code);
		assert(strlen(code->name) + strlen(code->file) < code->bytes);
		for (uint32_t form = 0; form <= PYTHON_LINE_STARTS; form++)
			cpython_find_line(code->lines, code->first_line,
					  form << PYTHON_LINES_FORM_SHIFT | code->key.id % 64);
	}
	code_table_release(&table);
	assert(!table.codes && !table.bytes);

	/* Its words are small, so each gets two bytes. */
	uint64_t words[N_DEBUG_OFFSETS_WORDS] = { 0 };
	struct reader input = reader_over(data, size);
	for (size_t i = 0; i < N_DEBUG_OFFSETS_WORDS; i++)
		words[i] = reader_uint(&input, 2);
	struct python_layout layout = { .minor_version = 15, .is_free_threaded = size % 2 };
	assert(!debug_offsets_apply(words, &layout) || layout.code.lines < layout.code_size);
	return 0;
}
