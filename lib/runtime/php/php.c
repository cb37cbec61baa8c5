#include <stdio.h>

#include "abi/php_layout.h"
#include "object/image.h"
#include "object/symbol_address.h"
#include "runtime/code_table.h"
#include "runtime/php/cold_part.h"
#include "runtime/runtime.h"

#define EVALUATION_FUNCTION "execute_ex"

enum {
	BUILD_ID_SIZE = sizeof("API20220829,NTS")
};

/*
 * The loader of extensions compares their build's id with this text. A build that is thread-safe,
 * or for debugging, has other layouts and another id.
 */
static int layout_of_build(struct reader text)
{
	for (int i = 0; i < N_PHP_LAYOUTS && text.size >= BUILD_ID_SIZE; i++) {
		char id[2 * BUILD_ID_SIZE];
		snprintf(id, sizeof(id), "API%u,NTS", php_layouts[i].api);
		if (memcmp(text.data, id, BUILD_ID_SIZE) == 0)
			return i;
	}
	return -ENOENT;
}

static int find_layout(const struct image *image)
{
	GElf_Shdr constants;
	if (image->word_size != 8 || !object_find_section(image->file->elf, ".rodata", &constants))
		return -ENOENT;
	struct cursor cursor;
	cursor_open(&cursor, &image->source, constants.sh_offset,
		    MIN(constants.sh_size, MAX_SECTION_BYTES));
	int layout = -ENOENT;
	for (uint64_t offset = 0; layout < 0 && offset < cursor.size; offset++) {
		struct reader text = cursor_at(&cursor, offset, BUILD_ID_SIZE);
		if (text.size < BUILD_ID_SIZE)
			break;
		if (memcmp(text.data, "API2", 4) == 0)
			layout = layout_of_build(text);
	}
	return layout;
}

static bool recognise(const struct object_file *file, struct runtime_binary *ret)
{
	uint64_t evaluator = object_exported_address(file, EVALUATION_FUNCTION);
	if (!evaluator || !object_exported_address(file, "zend_execute"))
		return false;
	ret->jit_host = (struct jit_host){ .entry = JIT_JUMPED_TO, .function = evaluator };
	struct image image;
	image_init(&image, file);
	uint64_t globals = object_exported_address(file, "executor_globals");
	int layout = globals ? find_layout(&image) : -ENOENT;
	if (layout < 0) {
		ret->gap = GAP_UNKNOWN_VERSION;
		return true;
	}
	ret->layout = layout;
	ret->words[PHP_CURRENT_FRAME] = globals + php_layouts[layout].current_frame;
	ret->words[PHP_EXECUTE_EX] = evaluator;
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
