#include "runtime/ruby/internals.h"

#include "object/symbol_address.h"
#include "runtime/ruby/code.h"

enum {
	MAX_TAIL_CALLS = 3
};

size_t ruby_read_code(const struct image *image, uint64_t function, uint8_t *code, size_t size)
{
	struct file_range range = image_range(image, function);
	return function && image_code_segment(image, function)
		       ? source_read(&image->source, range.offset, code, MIN(range.size, size))
		       : 0;
}

static uint64_t find_symbols(const struct image *image)
{
	uint64_t address = object_symbol_address(image->file, "ruby_global_symbols");
	if (address)
		return address + SYMBOLS_ARRAY;
	uint64_t function = object_exported_address(image->file, "rb_id2str");
	for (int i = 0; i < MAX_TAIL_CALLS && !(address = ruby_find_symbols(image, function)); i++)
		function = ruby_find_tail_call(image, function);
	return address;
}

struct ruby_internals ruby_find_internals(const struct image *image)
{
	const struct object_file *file = image->file;
	uint64_t evaluator = object_exported_address(file, "rb_iseq_eval_main");
	uint64_t shape = object_exported_address(file, "rb_shape_get_shape_by_id");
	struct ruby_internals found = {
		.run = object_symbol_address(file, "rb_vm_exec")
			       ?: ruby_find_tail_call(image, evaluator),
		.symbols = find_symbols(image),
		.shapes = ruby_find_shapes(image, shape),
	};
	found.core = ruby_find_core(image, found.run);
	ruby_find_context(image, object_exported_address(file, "rb_current_receiver"), &found);
	return found;
}
