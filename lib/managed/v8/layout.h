/* V8's layouts: the constants v8dbg_* that it exports for debuggers, and by version what they lack.
 */
#pragma once

#include "managed/library.h"

#define V8_LAYOUT_SYMBOL "v8dbg_class_SharedFunctionInfo__flags__int"

/* Offsets are from an object's first byte. */
struct v8_layout {
	struct {
		uint32_t map, function, last_function, shared, scope, script, debug_info;
		uint32_t bytecode, interpreter_data, code, instructions, wrapper, oddball;
	} type;
	uint32_t function_shared;
	struct {
		uint32_t data, scope, script, flags;
	} shared;
	struct {
		uint32_t header, positions;
	} bytecode;
	struct {
		uint32_t start, size, flags, data, positions, regexp_kind, baseline_kind;
		bool holds_instructions; /* or else they are an object of their own */
		bool has_relocations;	 /* or else that object has them */
	} code;
	struct {
		uint32_t literals, shared, inlinings; /* indices */
	} deopt;
	bool has_plain_scope_head;    /* with flags that are no Smi, and the positions */
	bool has_slots_in_safepoints; /* at the start of their table */
	bool has_flagged_positions;
	uint32_t wasm_frame;
};

/* False for a version or a build whose layouts are unknown. */
bool v8_read_layout(const struct library *library, struct v8_layout *ret);
