/* What a process offers as its code's names and lines. */
#include <assert.h>

#include "runtime/code_table.h"
#include "runtime/runtime.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static __u64 known[N_KNOWN_CODES];
	struct code_table table = { known, .max_bytes = 1 * KIB };
	code_table_learn(&table, 1, reader_over(data, size));
	for (const struct code *code = table.codes; code; code = code->hh.next) {
		assert(code_table_find(&table, 1, code->key.id) == code);
		assert(strlen(code->name) + strlen(code->file) < code->bytes);
		cpython_runtime.interpreter->find_line(code->lines, code->first_line,
						       code->key.id % 64);
	}
	code_table_release(&table);
	assert(!table.codes && !table.bytes);
	return 0;
}
