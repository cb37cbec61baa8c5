#include "abi/python_layout.h"
#include "object/image.h"
#include "object/symbol_address.h"
#include "runtime/runtime.h"

#define EVALUATION_FUNCTION "_PyEval_EvalFrameDefault"

enum {
	FIRST_WITH_DEBUG_OFFSETS = 13,
	FREE_THREADED_PLACE = 16, /* within _Py_DebugOffsets, which begins _PyRuntime */
};

/* What recognise() leaves for attach(). */
enum {
	BINARY_START,
	BINARY_END,
};

/* Where _Py_DebugOffsets itself gives what we read, in 3.13 and in 3.14. */
static const struct {
	uint16_t places[2];
	size_t ours;
} debug_offsets[] = {
	{ { 184, 208 }, offsetof(struct python_layout, thread.frame) },
	{ { 192, 216 }, offsetof(struct python_layout, thread.id) },
	{ { 232, 256 }, offsetof(struct python_layout, frame.previous) },
	{ { 240, 264 }, offsetof(struct python_layout, frame.code) },
	{ { 248, 272 }, offsetof(struct python_layout, frame.instruction) },
	{ { 264, 288 }, offsetof(struct python_layout, frame.entry) },
	{ { 280, 320 }, offsetof(struct python_layout, code.file) },
	{ { 296, 336 }, offsetof(struct python_layout, code.name) },
	{ { 304, 344 }, offsetof(struct python_layout, code.lines) },
	{ { 312, 352 }, offsetof(struct python_layout, code.first_line) },
	{ { 344, 384 }, offsetof(struct python_layout, code.bytecode) },
};

/* A patched or oddly configured build may differ from its version's usual layout. */
static bool agrees_with_binary(const struct python_layout *layout, const struct image *image,
			       uint64_t state)
{
	if (layout->minor_version < FIRST_WITH_DEBUG_OFFSETS)
		return true;
	size_t column = layout->minor_version - FIRST_WITH_DEBUG_OFFSETS;
	if (column >= ARRAY_SIZE(debug_offsets->places))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(debug_offsets); i++)
		if (image_uint(image, state + debug_offsets[i].places[column], 8) !=
		    ((const uint8_t *)layout)[debug_offsets[i].ours])
			return false;
	return image_uint(image, state + FREE_THREADED_PLACE, 8) == layout->is_free_threaded;
}

static bool recognise(const struct object_file *file, struct runtime_binary *ret)
{
	/* The section is there since 3.10. An older Python is known only so as to say that it is.
	 */
	GElf_Shdr state = { 0 };
	if (!object_find_section(file->elf, ".PyRuntime", &state) &&
	    !(strstr(basename(file->path), "python") &&
	      object_symbol_address(file, "Py_Initialize")))
		return false;
	struct image image;
	image_init(&image, file);
	if (image.n_segments) {
		const GElf_Phdr *last = &image.segments[image.n_segments - 1];
		ret->words[BINARY_START] = image.segments[0].p_vaddr;
		ret->words[BINARY_END] = last->p_vaddr + last->p_memsz;
	}
	if (state.sh_addr && !object_symbol_address(file, EVALUATION_FUNCTION)) {
		ret->gap = GAP_MISSING_SYMBOL;
		return true;
	}

	uint64_t address = object_symbol_address(file, "Py_Version");
	uint32_t version =
		address && image.word_size == 8 ? image_uint(&image, address, 4) >> 16 : 0;
	ret->gap = GAP_UNKNOWN_VERSION;
	for (size_t i = 0; i < N_PYTHON_LAYOUTS; i++) {
		if (version == (3U << 8 | python_layouts[i].minor_version) &&
		    agrees_with_binary(&python_layouts[i], &image, state.sh_addr)) {
			ret->layout = i;
			ret->gap = GAP_NONE;
		}
	}
	return true;
}

static bool attach(const struct runtime_binary *binary, uint64_t bias, struct runtime_config *ret)
{
	ret->runtime = RUNTIME_CPYTHON;
	ret->layout = binary->layout;
	if (binary->gap) {
		ret->words[CPYTHON_UNREADABLE_START] = bias + binary->words[BINARY_START];
		ret->words[CPYTHON_UNREADABLE_SIZE] =
			binary->words[BINARY_END] - binary->words[BINARY_START];
	}
	return true;
}

/* Six bits a byte, lowest first, and the sign in the lowest of all. */
static uint32_t read_line_change(struct reader *lines)
{
	uint32_t value = 0, byte = 0x40;
	for (unsigned shift = 0; (byte & 0x40) && shift < 32; shift += 6) {
		byte = reader_uint(lines, 1);
		value |= (byte & 0x3f) << shift;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

/* Only the first byte of an entry has its top bit set. It holds the form and a length. */
static uint32_t find_line(struct reader lines, uint32_t first_line, uint32_t position)
{
	enum {
		FORM_SAME_LINE = 10,
		FORM_TWO_LINES_ON = 12,
		FORM_NO_LINE = 15,
	};
	if (position == POSITION_UNKNOWN)
		return first_line;
	for (uint32_t line = first_line, end = 0; reader_left(&lines);) {
		unsigned byte = reader_uint(&lines, 1), form = byte >> 3 & 0xf;
		if (!(byte & 0x80))
			continue;
		if (form > FORM_SAME_LINE && form <= FORM_TWO_LINES_ON)
			line += form - FORM_SAME_LINE;
		else if (form > FORM_TWO_LINES_ON && form != FORM_NO_LINE)
			line += read_line_change(&lines);
		end += (byte & 7) + 1;
		/* An instruction with no line of its own does the work of the one before. */
		if (position < end)
			return lines.failed || line > INT32_MAX ? 0 : line ?: first_line;
	}
	return 0;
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
	.find_line = find_line,
	.is_hidden = is_hidden,
};

const struct runtime cpython_runtime = {
	.id = RUNTIME_CPYTHON,
	.recognise = recognise,
	.attach = attach,
	.interpreter = &interpreter,
};
