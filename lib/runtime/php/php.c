#include <stdio.h>

#include "abi/php_layout.h"
#include "object/image.h"
#include "object/symbol_address.h"
#include "runtime/code_table.h"
#include "runtime/cold_part.h"
#include "runtime/runtime.h"

#define EVALUATION_FUNCTION "execute_ex"

/* By the heads of its own modules. A build that is thread-safe, or for debugging, has others. */
static int find_layout(const struct object_file *file)
{
	Elf_Data *data = object_section(file->elf, ".data", NULL);
	for (int i = 0; data && file->header.e_ident[EI_CLASS] == ELFCLASS64 && i < N_PHP_LAYOUTS;
	     i++) {
		const struct php_module head = { .size = PHP_MODULE_BYTES,
						 .api = php_layouts[i].api };
		if (memmem(data->d_buf, data->d_size, &head, sizeof(head)))
			return i;
	}
	return -ENOENT;
}

static bool recognise(const struct object_file *file, struct runtime_binary *ret)
{
	uint64_t evaluator = object_exported_address(file, EVALUATION_FUNCTION);
	if (!evaluator || !object_exported_address(file, "zend_execute"))
		return false;
	ret->jit_host = (struct jit_host){ .entry = JIT_JUMPED_TO, .function = evaluator };
	uint64_t globals = object_exported_address(file, "executor_globals");
	int layout = globals ? find_layout(file) : -ENOENT;
	if (layout < 0) {
		ret->gap = GAP_UNKNOWN_VERSION;
		return true;
	}
	ret->layout = layout;
	ret->words[PHP_CURRENT_FRAME] = globals + php_layouts[layout].current_frame;
	ret->words[PHP_EXECUTE_EX] = evaluator;
	struct image image;
	image_init(&image, file);
	/* Runs and calls are paired by counting, so none may be missed. */
	ret->found[0] =
		(struct found_function){ cold_part_find(&image, evaluator), EVALUATION_FUNCTION };
	return true;
}

static bool attach(const struct runtime_binary *binary, uint64_t bias, struct runtime_config *ret)
{
	ret->runtime = RUNTIME_PHP;
	ret->layout = binary->layout;
	ret->words[PHP_CURRENT_FRAME] = bias + binary->words[PHP_CURRENT_FRAME];
	ret->words[PHP_EXECUTE_EX] = bias + binary->words[PHP_EXECUTE_EX];
	return !binary->gap;
}

/* From 8.4 a closure's name holds its path. An anonymous class's always does, and a serial number.
 */
static void write_name(const struct code *code, char name[MAX_CODE_NAME_SIZE])
{
	static const char anonymous[] = "@anonymous";
	const char *end = strstr(code->scope, anonymous);
	int scope_size =
		(int)(end ? end + strlen(anonymous) - code->scope : (long)strlen(code->scope));
	char closure[32];
	snprintf(closure, sizeof(closure), "{closure:%u}", code->first_line);
	const char *own = strstr(code->name, "{closure") ? closure : code->name;
	snprintf(name, MAX_CODE_NAME_SIZE, "%.*s%s%s", scope_size, code->scope,
		 scope_size ? "::" : "", *own ? own : "<module>");
}

static const struct interpreter interpreter = {
	.evaluation_functions =
		(const char *const[]){ EVALUATION_FUNCTION, EVALUATION_FUNCTION ".*", NULL },
	.has_compiled_handlers = true,
	.write_name = write_name,
};

const struct runtime php_runtime = {
	.id = RUNTIME_PHP,
	.recognise = recognise,
	.whole_file_sign = EVALUATION_FUNCTION,
	.attach = attach,
	.interpreter = &interpreter,
};
