#include <ctype.h>
#include <stdio.h>

#include "abi/ruby_layout.h"
#include "object/symbol_address.h"
#include "runtime/code_table.h"
#include "runtime/ruby/internals.h"
#include "runtime/runtime.h"

#define SIGN "rb_iseq_eval_main"
#define RUN_FUNCTION "rb_vm_exec"
#define CORE_FUNCTION "vm_exec_core"
#define MAX_CONSTANTS_BYTES (16 * MIB)

/* A release is "ruby 3.1.2p20 (..." or "ruby 3.4.8 (...". A preview may have any layout. */
static bool is_release_of(const char *description, const struct ruby_layout *layout)
{
	char start[32];
	int n = snprintf(start, sizeof(start), "ruby %u.%u.", layout->major_version,
			 layout->minor_version);
	if (strncmp(description, start, n) != 0)
		return false;
	const char *rest = description + n + strspn(description + n, "0123456789");
	return *rest == ' ' || (*rest == 'p' && isdigit((unsigned char)rest[1]));
}

static int find_layout(const struct image *image, uint64_t description_address)
{
	char description[32] = "";
	struct file_range range = image_range(image, description_address);
	source_read(&image->source, range.offset, description,
		    MIN(range.size, sizeof(description) - 1));
	for (int i = 0; image->word_size == 8 && i < N_RUBY_LAYOUTS; i++)
		if (is_release_of(description, &ruby_layouts[i]))
			return i;
	return -1;
}

static bool recognise(const struct object_file *file, struct runtime_binary *ret)
{
	uint64_t description = object_exported_address(file, "ruby_description");
	if (!description || !object_exported_address(file, SIGN))
		return false;
	struct image image;
	image_init(&image, file);
	int layout = find_layout(&image, description);
	if (layout < 0) {
		ret->gap = GAP_UNKNOWN_VERSION;
		return true;
	}
	struct ruby_internals found = ruby_find_internals(&image);
	if (!found.run || !found.has_context) {
		ret->gap = GAP_MISSING_SYMBOL;
		return true;
	}
	ret->layout = layout;
	ret->words[RUBY_SYMBOLS] = found.symbols;
	ret->words[RUBY_TLS_INDEX] = found.tls_index;
	ret->words[RUBY_TLS_SLOT] = found.tls_slot;
	GElf_Shdr constants;
	/* Its own methods' names are C's literals, as are any of the program's that match one. */
	if (object_find_section(file->elf, ".rodata", &constants) &&
	    constants.sh_size <= MAX_CONSTANTS_BYTES) {
		ret->constants_place =
			(struct file_range){ constants.sh_offset, constants.sh_size };
		ret->words[RUBY_CONSTANTS] = constants.sh_addr;
		ret->words[RUBY_CONSTANTS_SIZE] = constants.sh_size;
	}
	ret->words[RUBY_OFFSETS] =
		(union ruby_offsets){ .context = found.context, .shapes = found.shapes }.word;
	ret->found[0] = (struct found_function){ found.run, RUN_FUNCTION };
	ret->found[1] = (struct found_function){ found.core, CORE_FUNCTION };
	ret->jit_host = (struct jit_host){ JIT_CALLED, .only_pushes = true };
	return true;
}

static bool attach(const struct runtime_binary *binary, uint64_t bias, struct runtime_config *ret)
{
	if (binary->gap)
		return false;
	ret->runtime = RUNTIME_RUBY;
	ret->layout = binary->layout;
	for (size_t i = 0; i <= RUBY_OFFSETS; i++)
		ret->words[i] =
			binary->words[i] + (binary->words[i] && i <= RUBY_CONSTANTS ? bias : 0);
	return true;
}

/* Where the method's name begins in "block (2 levels) in price" or "rescue in block in price". */
static size_t find_method_name(const char *label)
{
	size_t start = 0;
	for (const char *found; (found = strstr(label + start, " in "));)
		start = found - label + strlen(" in ");
	return start;
}

/* As Ruby's own backtraces have it from 3.4 on: "block in Shop#price", "Shop.open". */
static void write_name(const struct code *code, char name[MAX_CODE_NAME_SIZE])
{
	/* Such a path has an address in it, and would differ from run to run. */
	bool is_anonymous = !*code->scope || *code->scope == '#';
	size_t start = find_method_name(code->name);
	const char *separator = code->flags & RUBY_CODE_IS_SINGLETON ? "." : "#";
	snprintf(name, MAX_CODE_NAME_SIZE, "%.*s%s%s%s", (int)start, code->name,
		 is_anonymous ? "" : code->scope, is_anonymous ? "" : separator,
		 code->name + start);
}

static const struct interpreter interpreter = {
	.evaluation_functions = (const char *const[]){ RUN_FUNCTION, RUN_FUNCTION ".*", NULL },
	.handlers = (const char *const[]){ CORE_FUNCTION "*", "vm_exec_loop*", NULL },
	.has_compiled_handlers = true,
	.calls_only_own_code = true,
	.write_name = write_name,
};

const struct runtime ruby_runtime = {
	.id = RUNTIME_RUBY,
	.recognise = recognise,
	.whole_file_sign = SIGN,
	.attach = attach,
	.interpreter = &interpreter,
};
