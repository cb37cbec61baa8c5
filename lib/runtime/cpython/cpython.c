#include "object/symbol_address.h"
#include "runtime/cpython/cold_part.h"
#include "runtime/cpython/debug_offsets.h"
#include "runtime/cpython/lines.h"
#include "runtime/runtime.h"

#define EVALUATION_FUNCTION "_PyEval_EvalFrameDefault"
#define JIT_SHIM "_PyJIT_Entry" /* from 3.15; before, it is compiled with the code */

enum {
	FIRST_WITH_DEBUG_OFFSETS = 13,
	FIRST_WITH_JIT = 13,
	MAX_MINOR_VERSION = 63,
};

/* 0 if it is unknown. Py_Version came with 3.11. Before, each release added to the interface. */
static unsigned find_minor_version(const struct image *image)
{
	static const struct {
		const char *symbol;
		unsigned minor_version;
	} additions[] = {
		{ "PyType_GetName", 0 }, /* which is as new as Py_Version */
		{ "Py_NewRef", 10 },
		{ "PyFrame_GetCode", 9 },
		{ "PyCode_NewWithPosOnlyArgs", 8 },
	};
	uint64_t address = object_symbol_address(image->file, "Py_Version");
	if (address) {
		uint32_t minor_version = (image_uint(image, address, 4) >> 16) - (3 << 8);
		return minor_version <= MAX_MINOR_VERSION ? minor_version : 0;
	}
	for (size_t i = 0; i < ARRAY_SIZE(additions); i++)
		if (object_symbol_address(image->file, additions[i].symbol))
			return additions[i].minor_version;
	return 0;
}

/* The last one that is no newer, or NULL. */
static const struct python_layout *find_usual_layout(unsigned minor_version, bool is_free_threaded)
{
	const struct python_layout *found = NULL;
	for (size_t i = 0; i < N_PYTHON_LAYOUTS; i++)
		if (python_layouts[i].minor_version <= minor_version &&
		    python_layouts[i].is_free_threaded == is_free_threaded)
			found = &python_layouts[i];
	return found;
}

/* A usual layout has its own number, for BPF may have found it before it was told. */
static bool find_layout(const struct image *image, uint64_t runtime, struct python_layout *ret,
			uint32_t *ret_number)
{
	unsigned version = image->word_size == 8 ? find_minor_version(image) : 0;
	uint64_t words[N_DEBUG_OFFSETS_WORDS] = { 0 };
	struct file_range range = image_range(image, runtime);
	source_read(&image->source, range.offset, words, MIN(range.size, sizeof(words)));
	bool is_described = version >= FIRST_WITH_DEBUG_OFFSETS, is_free_threaded = false;
	if (is_described && !debug_offsets_kind(words, &is_free_threaded))
		return false;
	const struct python_layout *usual = find_usual_layout(version, is_free_threaded);
	if (!usual)
		return false;
	struct python_layout layout = *usual;
	if (is_described) {
		layout.minor_version = version;
		if (!debug_offsets_apply(words, &layout))
			return false;
	}
	*ret = layout;
	*ret_number = memcmp(&layout, usual, offsetof(struct python_layout, interpreter)) == 0
			      ? usual - python_layouts
			      : N_PYTHON_LAYOUTS + 2 * version + is_free_threaded;
	return true;
}

static void note_unreadable(const struct image *image, struct python_config *ret)
{
	if (!image->n_segments)
		return;
	const GElf_Phdr *last = &image->segments[image->n_segments - 1];
	ret->unreadable_start = image->segments[0].p_vaddr;
	ret->unreadable_size = last->p_vaddr + last->p_memsz - ret->unreadable_start;
}

static bool recognise(const struct object_file *file, struct runtime_binary *ret)
{
	/* From 3.10 _PyRuntime has a section to itself, which is there whatever is exported. */
	GElf_Shdr runtime = { 0 };
	if (!object_find_section(file->elf, ".PyRuntime", &runtime) &&
	    !object_exported_address(file, "Py_Initialize"))
		return false;
	struct image image;
	image_init(&image, file);
	struct python_config config = { .runtime = runtime.sh_addr };
	uint64_t evaluator = object_symbol_address(file, EVALUATION_FUNCTION);
	if (runtime.sh_addr && !evaluator)
		ret->gap = GAP_MISSING_SYMBOL;
	else if (!evaluator || !find_layout(&image, runtime.sh_addr, &config.layout, &ret->layout))
		ret->gap = GAP_UNKNOWN_VERSION;
	if (ret->gap)
		note_unreadable(&image, &config);
	memcpy(ret->words, &config, sizeof(config));

	/* Where calls of the evaluation function are counted, none may be missed. */
	uint64_t cold_part =
		config.layout.frame_object_size ? find_cold_part(&image, evaluator) : 0;
	if (cold_part)
		ret->found[0] = (struct found_function){ cold_part, EVALUATION_FUNCTION ".cold" };
	if (config.layout.minor_version >= FIRST_WITH_JIT)
		ret->jit_host =
			(struct jit_host){ JIT_CALLED_BY_SHIM,
					   .function = object_symbol_address(file, JIT_SHIM) };
	return true;
}

static bool attach(const struct runtime_binary *binary, uint64_t bias, struct runtime_config *ret)
{
	struct python_config config;
	memcpy(&config, binary->words, sizeof(config));
	config.runtime += bias; /* or where it is unreadable */
	ret->runtime = RUNTIME_CPYTHON;
	ret->layout = binary->layout;
	memcpy(ret->words, &config, sizeof(config));
	return true;
}

/* The frame that checks what an inlined __init__ returns. */
static bool is_hidden(const char *name, const char *file)
{
	return strcmp(name, "__init__") == 0 && strcmp(file, "__init__") == 0;
}

static const struct interpreter interpreter = {
	/* With its .cold and .warm parts, and the handlers of a build that uses tail calls. */
	.evaluation_functions =
		(const char *const[]){ EVALUATION_FUNCTION "*", "_TAIL_CALL_*", NULL },
	.handlers = (const char *const[]){ JIT_SHIM, NULL },
	.has_compiled_handlers = true,
	.find_line = cpython_find_line,
	.is_hidden = is_hidden,
};

const struct runtime cpython_runtime = {
	.id = RUNTIME_CPYTHON,
	.recognise = recognise,
	.whole_file_sign = "PyFrame_BlockSetup", /* up to 3.10, whose cold part is sought in code */
	.attach = attach,
	.interpreter = &interpreter,
};
