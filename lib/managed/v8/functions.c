/* A function's name and file. */
#include <string.h>

#include "managed/v8/heap.h"

enum {
	SCRIPT_NAME = 16,
	DEBUG_INFO_SCRIPT = 24,
	INTERPRETER_DATA_BYTECODE = 8,

	/* A ScopeInfo's flags, and its words. */
	HAS_CLASS_VARIABLE = 1 << 10,
	HAS_OWN_NAME = 3 << 12,
	HAS_INFERRED_NAME = 1 << 14,
	SCOPE_FLAGS = 8,
	SCOPE_N_LOCALS = 24,
	SCOPE_REST = 32,
	MAX_LISTED_LOCALS = 74, /* more have their names in a table */
};

/* What has no name has undefined or 0. Anything else was overwritten while it was read. */
static bool add_string(const struct heap *heap, uint64_t string, struct name *name)
{
	uint16_t units[MAX_NAME_BYTES];
	uint32_t n = MIN(string_length(heap, string), ARRAY_SIZE(units));
	if (!n)
		return !string || object_is_string(heap, string) ||
		       object_type(heap, string) == heap->layout.type.oddball;
	if (!string_read(heap, string, 0, n, units))
		return false;
	name_add_utf16(name, units, n);
	return true;
}

struct scope {
	uint64_t name, inferred_name;
	int32_t start;
};

static struct scope read_scope(const struct heap *heap, uint64_t info)
{
	bool is_plain = heap->layout.has_plain_scope_head;
	uint32_t flags = (is_plain ? object_int : object_smi)(heap, info, SCOPE_FLAGS);
	uint64_t n_locals = (uint32_t)object_smi(heap, info, SCOPE_N_LOCALS);
	uint64_t offset =
		SCOPE_REST + 8 * (2ULL * is_plain + (n_locals > MAX_LISTED_LOCALS ? 1 : n_locals) +
				  n_locals + !!(flags & HAS_CLASS_VARIABLE));
	struct scope scope = { 0 };
	if (flags & HAS_OWN_NAME) {
		scope.name = object_word(heap, info, offset);
		offset += 16;
	}
	if (flags & HAS_INFERRED_NAME) {
		scope.inferred_name = object_word(heap, info, offset);
		offset += 8;
	}
	scope.start = object_smi(heap, info, is_plain ? SCOPE_REST : offset);
	return scope;
}

/* A function that has never had a name is known by its first line. */
static bool add_name(struct heap *heap, uint64_t shared, uint64_t script, struct name *name)
{
	if (!object_int(heap, shared, heap->layout.shared.flags + 4)) {
		name_add_string(name, "<module>");
		return true;
	}
	/* Once its bytecode has been thrown away, it has only its name. */
	uint64_t info = object_word(heap, shared, heap->layout.shared.scope);
	if (object_type(heap, info) != heap->layout.type.scope)
		return add_string(heap, info, name) && name->size;
	struct scope scope = read_scope(heap, info);
	if (!add_string(heap, scope.name, name) ||
	    (!name->size && !add_string(heap, scope.inferred_name, name)))
		return false;
	if (name->size)
		return true;
	char text[32] = "<module>"; /* the function that Node wraps a file in */
	uint32_t line = scope.start > 0 ? script_line(heap, script, scope.start) : 0;
	/* With its source on the move, it would get a second name. */
	if (scope.start > 0 && !line && heap->memory->was_seen_moving)
		return false;
	if (scope.start > 0)
		snprintf(text, sizeof(text), line ? "<anonymous:%u>" : "<anonymous>", line);
	name_add_string(name, text);
	return true;
}

static uint8_t hex_value(char digit)
{
	return (digit & 0xf) + (digit > '9' ? 9 : 0);
}

/* An ES module goes by its URL. */
static void turn_url_into_path(struct name *file)
{
	static const char scheme[] = "file://";
	if (file->size < sizeof(scheme) || memcmp(file->bytes, scheme, strlen(scheme)) != 0)
		return;
	size_t n = 0;
	for (size_t i = strlen(scheme); i < file->size && file->bytes[i] != '?'; i++) {
		char byte = file->bytes[i];
		if (byte == '%' && i + 2 < file->size) {
			byte = (char)(hex_value(file->bytes[i + 1]) << 4 |
				      hex_value(file->bytes[i + 2]));
			i += 2;
		}
		file->bytes[n++] = byte;
	}
	file->size = n;
}

uint64_t function_script(const struct heap *heap, uint64_t shared)
{
	const struct v8_layout *layout = &heap->layout;
	if (object_type(heap, shared) != layout->type.shared)
		return 0;
	uint64_t script = object_word(heap, shared, layout->shared.script);
	if (object_type(heap, script) == layout->type.debug_info)
		script = object_word(heap, script, DEBUG_INFO_SCRIPT);
	return object_type(heap, script) == layout->type.script ? script : 0;
}

bool function_is_builtin(const struct heap *heap, uint64_t shared)
{
	return object_type(heap, object_word(heap, shared, heap->layout.shared.script)) ==
	       heap->layout.type.oddball;
}

bool heap_add_function(struct heap *heap, uint64_t shared, int64_t position, struct finding *ret)
{
	uint64_t script = function_script(heap, shared);
	struct found_frame *frame = script ? finding_add_frame(ret) : NULL;
	if (!frame || !add_name(heap, shared, script, &frame->name))
		return false;
	uint64_t file = object_word(heap, script, SCRIPT_NAME);
	if (!file || !add_string(heap, file, &frame->file))
		return false;
	turn_url_into_path(&frame->file);
	frame->line = position < 0 ? 0 : script_line(heap, script, position);
	return true;
}

uint64_t function_bytecode(const struct heap *heap, uint64_t shared)
{
	const struct v8_layout *layout = &heap->layout;
	uint64_t data = object_word(heap, shared, layout->shared.data);
	if (object_type(heap, data) == layout->type.code)
		data = object_word(heap, data, layout->code.data);
	if (object_type(heap, data) == layout->type.interpreter_data)
		data = object_word(heap, data, INTERPRETER_DATA_BYTECODE);
	return object_type(heap, data) == layout->type.bytecode ? data : 0;
}
