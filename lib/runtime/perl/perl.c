#include <stdio.h>

#include "abi/perl_layout.h"
#include "object/image.h"
#include "object/symbol_address.h"
#include "runtime/code_table.h"
#include "runtime/perl/docatch.h"
#include "runtime/runtime.h"

#define EVALUATION_FUNCTION "Perl_runops_standard"
#define DOCATCH "S_docatch"

enum {
	MAX_OPTIONS_BYTES = 1024
};

static struct reader read_bytes(const struct image *image, uint64_t address, void *buffer,
				size_t size)
{
	struct file_range range = address ? image_range(image, address) : (struct file_range){ 0 };
	return reader_over(
		buffer, source_read(&image->source, range.offset, buffer, MIN(range.size, size)));
}

/* The number of its layout, or -1. */
static int find_layout(const struct image *image)
{
	const struct object_file *file = image->file;
	char options[MAX_OPTIONS_BYTES] = "";
	read_bytes(image, object_exported_address(file, "PL_bincompat_options"), options,
		   sizeof(options) - 1);
	bool is_threaded = strstr(options, " USE_ITHREADS");
	/* Wider numbers move a glob's fields, and only threads say where their interpreter is. */
	if (image->word_size != 8 || !*options || strstr(options, " USE_LONG_DOUBLE") ||
	    strstr(options, " USE_QUADMATH") || (!is_threaded && strstr(options, " MULTIPLICITY")))
		return -1;
	uint64_t version = object_exported_address(file, "PL_version");
	for (int i = 0; version && i < N_PERL_LAYOUTS; i++)
		if (perl_layouts[i].version == image_uint(image, version, 1))
			return i | (is_threaded ? PERL_THREADED : 0);
	return -1;
}

static bool find_variables(const struct object_file *file, bool is_threaded, uint64_t *words)
{
	if (is_threaded) {
		words[PERL_KEY] = object_exported_address(file, "PL_thr_key");
		return words[PERL_KEY];
	}
	words[PERL_STACK] = object_exported_address(file, "PL_curstackinfo");
	words[PERL_STATEMENT] = object_exported_address(file, "PL_curcop");
	words[PERL_CATCHER] = object_exported_address(file, "PL_top_env");
	return words[PERL_STACK] && words[PERL_STATEMENT] && words[PERL_CATCHER];
}

/* From 5.38 on, the ops' functions are hidden, and only their table leads to them. */
static uint64_t find_entertry(const struct image *image, const struct perl_layout *layout)
{
	uint64_t address = object_exported_address(image->file, "Perl_pp_entertry");
	uint64_t table = address ? 0 : object_exported_address(image->file, "PL_ppaddr");
	if (table) {
		uint64_t slot = table + layout->entertry * sizeof(address);
		address = image_uint(image, slot, sizeof(address));
		image_relocate(image, slot, (uint8_t *)&address, sizeof(address));
	}
	return address;
}

static bool recognise(const struct object_file *file, struct runtime_binary *ret)
{
	ret->words[PERL_EVALUATOR] = object_exported_address(file, EVALUATION_FUNCTION);
	if (!ret->words[PERL_EVALUATOR])
		return false;
	struct image image;
	image_init(&image, file);
	int layout = find_layout(&image);
	if (layout < 0 || !find_variables(file, layout & PERL_THREADED, ret->words)) {
		ret->gap = GAP_UNKNOWN_VERSION;
		return true;
	}
	ret->layout = layout;

	uint8_t buffer[PERL_TRY_CODE_BYTES];
	uint64_t entertry = find_entertry(&image, &perl_layouts[layout & ~PERL_THREADED]);
	uint64_t docatch =
		perl_find_docatch(read_bytes(&image, entertry, buffer, sizeof(buffer)), entertry);
	if (docatch)
		ret->found[0] = (struct found_function){ docatch, DOCATCH };
	return true;
}

static bool attach(const struct runtime_binary *binary, uint64_t bias, struct runtime_config *ret)
{
	ret->runtime = RUNTIME_PERL;
	ret->layout = binary->layout;
	for (size_t i = 0; i < N_PERL_WORDS; i++)
		ret->words[i] = binary->words[i] ? binary->words[i] + bias : 0;
	return !binary->gap;
}

static void write_name(const struct code *code, char name[MAX_CODE_NAME_SIZE])
{
	static const char *const kinds[] = {
		[PERL_CODE_FILE] = "<module>",
		[PERL_CODE_EVAL] = "<eval>",
		[PERL_CODE_FORMAT] = "<format>",
		[PERL_CODE_BLOCK] = "<block>",
	};
	const char *separator = *code->scope ? "::" : "";
	if (code->flags < ARRAY_SIZE(kinds) && kinds[code->flags])
		snprintf(name, MAX_CODE_NAME_SIZE, "%s", kinds[code->flags]);
	else if (strcmp(code->name, "__ANON__") == 0 && code->first_line)
		snprintf(name, MAX_CODE_NAME_SIZE, "%s%s<anonymous:%u>", code->scope, separator,
			 code->first_line);
	else
		snprintf(name, MAX_CODE_NAME_SIZE, "%s%s%s", code->scope, separator, code->name);
}

static const struct interpreter interpreter = {
	.evaluation_functions =
		(const char *const[]){ EVALUATION_FUNCTION "*", "Perl_runops_debug*", NULL },
	.handlers = (const char *const[]){ DOCATCH "*", NULL },
	.has_resuming_handlers = true,
	.write_name = write_name,
};

const struct runtime perl_runtime = {
	.id = RUNTIME_PERL,
	.recognise = recognise,
	.whole_file_sign = EVALUATION_FUNCTION,
	.attach = attach,
	.interpreter = &interpreter,
};
