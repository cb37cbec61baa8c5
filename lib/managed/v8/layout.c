#include "managed/v8/layout.h"

#define VERSION(major, minor) (100 * (major) + (minor))

enum {
	FIRST_VERSION = VERSION(10, 2), /* Node 18 */
	LAST_VERSION = VERSION(14, 6),	/* Node 26 */
};

#define AT(member) offsetof(struct v8_layout, member)

/* Versions spell a constant in several ways. One that has no fallback must be found. */
static const struct constant {
	size_t offset;
	const char *names[3];
	uint32_t fallback;
} constants[] = {
#define TYPE(member, name)                                   \
	{                                                    \
		AT(type.member), { "type_" name "_TYPE" }, 0 \
	}
	TYPE(map, "Map__MAP"),
	TYPE(function, "JSFunction__JS_FUNCTION"),
	TYPE(shared, "SharedFunctionInfo__SHARED_FUNCTION_INFO"),
	TYPE(scope, "ScopeInfo__SCOPE_INFO"),
	TYPE(script, "Script__SCRIPT"),
	TYPE(debug_info, "DebugInfo__DEBUG_INFO"),
	TYPE(bytecode, "BytecodeArray__BYTECODE_ARRAY"),
	TYPE(interpreter_data, "InterpreterData__INTERPRETER_DATA"),
	TYPE(code, "Code__CODE"),
	{ AT(type.instructions),
	  { "type_InstructionStream__INSTRUCTION_STREAM_TYPE", "type_Code__CODE_TYPE" },
	  0 },
	{ AT(type.wrapper),
	  { "type_SharedFunctionInfoWrapper__SHARED_FUNCTION_INFO_WRAPPER_TYPE" },
	  UINT32_MAX },
	{ AT(type.oddball), { "type_Oddball__ODDBALL_TYPE" }, 131 },
	{ AT(function_shared), { "class_JSFunction__shared__SharedFunctionInfo" }, 0 },
	{ AT(shared.scope),
	  { "class_SharedFunctionInfo__name_or_scope_info__Tagged_NameOrScopeInfoT_",
	    "class_SharedFunctionInfo__name_or_scope_info__Tagged_Object_",
	    "class_SharedFunctionInfo__name_or_scope_info__Object" },
	  0 },
	{ AT(shared.script),
	  { "class_SharedFunctionInfo__script__Tagged_HeapObject_",
	    "class_SharedFunctionInfo__script_or_debug_info__HeapObject" },
	  0 },
	{ AT(shared.flags), { "class_SharedFunctionInfo__flags__int" }, 0 },
	{ AT(bytecode.header), { "class_BytecodeArray__data__uintptr_t" }, 0 },
	{ AT(code.start),
	  { "class_Code__instruction_start__Address", "class_Code__instruction_start__uintptr_t" },
	  40 },
	{ AT(code.size), { "class_Code__instruction_size__int" }, 56 },
	{ AT(code.flags), { "class_Code__flags__uint32_t" }, 48 },
	{ AT(code.baseline_kind), { "CodeKindBaseline" }, 0 },
	{ AT(deopt.literals), { "DeoptimizationDataLiteralArrayIndex" }, 2 },
	{ AT(deopt.shared),
	  { "DeoptimizationDataWrappedSharedFunctionInfoIndex",
	    "DeoptimizationDataSharedFunctionInfoIndex" },
	  6 },
	{ AT(deopt.inlinings), { "DeoptimizationDataInliningPositionsIndex" }, 7 },
	{ AT(wasm_frame), { "frametype_WasmFrame" }, UINT32_MAX },
};

static uint32_t read_constant(const struct library *library, const char *name)
{
	char symbol[128];
	snprintf(symbol, sizeof(symbol), "v8dbg_%s", name);
	return memory_int(library->memory, library_symbol(library, symbol));
}

static uint32_t read_version(const struct library *library)
{
	struct memory *memory = library->memory;
	return VERSION(
		memory_uint(memory, library_symbol(library, "_ZN2v88internal7Version6major_E"), 2),
		memory_uint(memory, library_symbol(library, "_ZN2v88internal7Version6minor_E"), 2));
}

bool v8_read_layout(const struct library *library, struct v8_layout *ret)
{
	enum {
		N_FUNCTION_TYPES = 17 /* from plain functions to the constructors of arrays */
	};
	uint32_t version = read_version(library);
	/* Electron's pointers are compressed. */
	if (version < FIRST_VERSION || version > LAST_VERSION ||
	    read_constant(library, "TaggedSize") != sizeof(uint64_t))
		return false;
	*ret = (struct v8_layout){ 0 };
	for (const struct constant *row = constants; row < constants + ARRAY_SIZE(constants);
	     row++) {
		uint32_t value = 0;
		for (size_t i = 0; !value && i < ARRAY_SIZE(row->names) && row->names[i]; i++)
			value = read_constant(library, row->names[i]);
		if (!value && !row->fallback)
			return false;
		*(uint32_t *)((char *)ret + row->offset) = value ?: row->fallback;
	}
	bool is_trusted =
		version >= VERSION(12, 0); /* code and bytecode have a space of their own */
	ret->type.last_function = ret->type.function + N_FUNCTION_TYPES - 1;
	ret->shared.data = 8;
	ret->bytecode.positions = is_trusted ? 24 : 32;
	ret->code.data = is_trusted ? 8 : 16;
	ret->code.positions = ret->code.data + 8;
	ret->code.regexp_kind = ret->code.baseline_kind - (is_trusted ? 7 : 8);
	ret->code.has_relocations = !is_trusted;
	ret->code.holds_instructions = ret->type.instructions == ret->type.code;
	ret->has_plain_scope_head = version >= VERSION(12, 9);
	ret->has_slots_in_safepoints = version >= VERSION(13, 0);
	ret->has_flagged_positions = version >= VERSION(14, 0);
	return true;
}
