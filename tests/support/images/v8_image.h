/* A V8 with one script, whose function "outer" has code of every tier, and "inner" inlined in it.
 */
#pragma once

#include "abi/runtime_record.h"
#include "abi/v8.h"
#include "image.h"

enum v8_type {
	V8_TWO_BYTES = 0,
	V8_ONE_BYTE = 8,
	V8_CONCATENATED,
	V8_EXTERNAL,
	V8_SLICED,
	V8_THIN = 13,
	V8_MAP = 0x80,
	V8_ARRAY,
	V8_SHARED,
	V8_SCOPE,
	V8_SCRIPT,
	V8_DEBUG_INFO,
	V8_BYTECODE,
	V8_INTERPRETER_DATA,
	V8_CODE,
	V8_INSTRUCTIONS,
	V8_WRAPPER,
	V8_FUNCTION,
	N_V8_TYPES,
};

enum {
	V8_HEADER_BYTES = 64, /* before bytecodes, and before instructions */
	V8_CODE_BYTES = 64,
	V8_BASELINE_KIND = 10,
	V8_IMAGE_SCRIPT_ID = 7,
	V8_SCRIPT_WORD = 4, /* of a SharedFunctionInfo */
	V8_LITERAL_WORD = 6,
};

struct v8_image {
	unsigned major;
	struct image *image;
	uint64_t maps[N_V8_TYPES];
	uint64_t script, outer, inner;
	uint64_t baseline, maglev, optimised, regexp; /* where their instructions begin */
};

static inline uint64_t v8_smi(uint64_t value)
{
	return value << 32;
}

static inline uint64_t v8_tag(uint64_t address)
{
	return address + 1;
}

static inline uint64_t *v8_words(const struct v8_image *v8, uint64_t object)
{
	return image_pointer(v8->image, object - 1);
}

/* Its words after the first. */
#define V8_OBJECT(v8, type, ...) \
	v8_tag(IMAGE_ADD((v8)->image, uint64_t[], (v8)->maps[type], __VA_ARGS__))

/* Strings and arrays of bytes have their length in the same place. */
static inline uint64_t v8_sequence(const struct v8_image *v8, enum v8_type type, size_t n,
				   const void *bytes, size_t size)
{
	uint64_t object = V8_OBJECT(v8, type, v8_smi(n));
	image_add(v8->image, bytes, size);
	return object;
}

static inline uint64_t v8_string(const struct v8_image *v8, const char *text)
{
	return v8_sequence(v8, V8_ONE_BYTE, strlen(text), text, strlen(text));
}

static inline uint64_t v8_bytes(const struct v8_image *v8, const void *bytes, size_t size)
{
	return v8_sequence(v8, V8_ARRAY, size, bytes, size);
}

/* @inlining counts from 1. */
static inline uint64_t v8_position(uint64_t in_script, uint64_t inlining)
{
	return (in_script + 1) << 1 | inlining << 31;
}

static inline uint8_t *v8_put_uleb(uint8_t *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*out++ = value | 0x80;
	*out++ = value;
	return out;
}

/* The code is at @first from its start, and from @offset on at @second, which is greater. */
static inline uint64_t v8_positions(const struct v8_image *v8, uint64_t first, uint64_t offset,
				    uint64_t second)
{
	uint8_t bytes[32], *end = v8_put_uleb(v8_put_uleb(bytes, 0), 2 * first);
	end = v8_put_uleb(end, (offset + 1) << (v8->major >= 14 ? 2 : 1));
	end = v8_put_uleb(end, 2 * (second - first));
	return v8_bytes(v8, bytes, end - bytes);
}

static inline uint64_t v8_script(const struct v8_image *v8, uint64_t source, uint64_t name)
{
	return V8_OBJECT(v8, V8_SCRIPT, source, name,
			 [V8_SCRIPT_ID / 8] = v8_smi(V8_IMAGE_SCRIPT_ID));
}

/* Returns its SharedFunctionInfo. Its bytecode is at @start, and from offset 4 on at 8 beyond. */
static inline uint64_t v8_function(const struct v8_image *v8, uint64_t script, uint64_t name,
				   uint32_t start)
{
	const uint64_t has_names = 1 << 12 | 1 << 14, none = v8_string(v8, "");
	uint64_t scope = v8->major >= 13 ? V8_OBJECT(v8, V8_SCOPE, has_names, 0, 0, v8_smi(start),
						     0, name, 0, none)
					 : V8_OBJECT(v8, V8_SCOPE, v8_smi(has_names), 0, 0, name, 0,
						     none, v8_smi(start));
	uint64_t table = v8_positions(v8, v8_position(start, 0), 4, v8_position(start + 8, 0));
	/* Bytecode 5 has 2 bytes, and 3 after the prefix 0. */
	uint64_t bytecode =
		V8_OBJECT(v8, V8_BYTECODE, v8_smi(8), 0, v8->major >= 12 ? table : 0,
			  v8->major >= 12 ? 0 : table, [V8_HEADER_BYTES / 8] = 0x0005000500000500);
	return V8_OBJECT(v8, V8_SHARED, bytecode,
			 scope, [V8_SCRIPT_WORD] = script, [V8_LITERAL_WORD] = v8_smi(1 + start));
}

/* As BPF has it. */
static inline struct place_key v8_key(const struct v8_image *v8, uint64_t shared,
				      enum question_kind kind)
{
	uint32_t literal_id = v8_words(v8, shared)[V8_LITERAL_WORD] >> 32;
	return (struct place_key){ shared, v8_identify(V8_IMAGE_SCRIPT_ID, literal_id),
				   .kind = kind };
}

/* Returns where its instructions begin. */
static inline uint64_t v8_code(const struct v8_image *v8, unsigned kind, uint64_t data,
			       uint64_t positions, uint64_t *ret_object)
{
	bool is_trusted = v8->major >= 12;
	uint64_t code = V8_OBJECT(v8, V8_CODE, is_trusted ? data : 0, is_trusted ? positions : data,
				  is_trusted ? 0 : positions, 0, 0, kind, V8_CODE_BYTES);
	if (v8->major > 10)
		V8_OBJECT(v8, V8_INSTRUCTIONS, code, [V8_HEADER_BYTES / 8 - 1] = 0);
	*ret_object = code;
	return v8_words(v8, code)[5] =
		       image_address(v8->image, memset(image_take(v8->image, V8_CODE_BYTES), 0x90,
						       V8_CODE_BYTES));
}

static inline void v8_export_constants(const struct v8_image *v8)
{
	const struct {
		const char *name;
		uint32_t value;
	} constants[] = {
		{ "_ZN2v88internal7Version6major_E", v8->major },
		{ "_ZN2v88internal7Version6minor_E", 2 },
		{ "v8dbg_TaggedSize", 8 },
		{ "v8dbg_type_Map__MAP_TYPE", V8_MAP },
		{ "v8dbg_type_JSFunction__JS_FUNCTION_TYPE", V8_FUNCTION },
		{ "v8dbg_type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE", V8_SHARED },
		{ "v8dbg_type_ScopeInfo__SCOPE_INFO_TYPE", V8_SCOPE },
		{ "v8dbg_type_Script__SCRIPT_TYPE", V8_SCRIPT },
		{ "v8dbg_type_DebugInfo__DEBUG_INFO_TYPE", V8_DEBUG_INFO },
		{ "v8dbg_type_BytecodeArray__BYTECODE_ARRAY_TYPE", V8_BYTECODE },
		{ "v8dbg_type_InterpreterData__INTERPRETER_DATA_TYPE", V8_INTERPRETER_DATA },
		{ "v8dbg_type_Code__CODE_TYPE", V8_CODE },
		{ "v8dbg_type_InstructionStream__INSTRUCTION_STREAM_TYPE",
		  v8->major > 10 ? V8_INSTRUCTIONS : 0 },
		{ "v8dbg_type_SharedFunctionInfoWrapper__SHARED_FUNCTION_INFO_WRAPPER_TYPE",
		  v8->major >= 13 ? V8_WRAPPER : 0 },
		{ "v8dbg_class_JSFunction__shared__SharedFunctionInfo", 8 },
		{ "v8dbg_class_SharedFunctionInfo__name_or_scope_info__Object", 16 },
		{ "v8dbg_class_SharedFunctionInfo__script__Tagged_HeapObject_",
		  8 * V8_SCRIPT_WORD },
		{ "v8dbg_class_SharedFunctionInfo__flags__int", 8 * V8_LITERAL_WORD },
		{ "v8dbg_class_BytecodeArray__data__uintptr_t", V8_HEADER_BYTES },
		{ "v8dbg_class_Code__instruction_start__uintptr_t",
		  v8->major > 10 ? 0 : V8_HEADER_BYTES },
		{ "v8dbg_CodeKindBaseline", V8_BASELINE_KIND },
	};
	for (size_t i = 0; i < ARRAY_SIZE(constants); i++)
		if (constants[i].value)
			image_export(v8->image, constants[i].name, constants[i].value);
	v8->image->head.table_address = IMAGE_ADD(v8->image, uint8_t[], 1, 1, 1, 1, 1, 2, 3, 4, 1,
						  1, 1, 1, 1, 3, 5, 7, 1, 1, 1, 1, 1, 5, 9, 13) -
					IMAGE_ADDRESS;
}

/* The source has a line for each 4 characters, and is made of every shape of string. */
static inline void v8_add_script(struct v8_image *v8)
{
	static const char lines[] = "--one\ntwo\nsix\nten\n";
	static const uint16_t wide[] = u"ab\r\ncde\u2028fgh\rijk\n";
	uint64_t external = V8_OBJECT(v8, V8_EXTERNAL, v8_smi(18), 0, image_text(v8->image, lines));
	uint64_t first = V8_OBJECT(v8, V8_SLICED, v8_smi(16), external, v8_smi(2));
	uint64_t second = V8_OBJECT(v8, V8_THIN, v8_smi(16),
				    v8_sequence(v8, V8_TWO_BYTES, 16, wide, sizeof(wide)));
	v8->script = v8_script(v8, V8_OBJECT(v8, V8_CONCATENATED, v8_smi(32), first, second),
			       v8_string(v8, "file:///srv/my%20shop.mjs?v=1"));
	v8->outer = v8_function(v8, v8->script, v8_string(v8, "outer"), 4);
	v8->inner = v8_function(v8, v8->script, v8_string(v8, "inner"), 24);
}

/* It has no table of positions. Its one call returns to 32, and is in "inner". */
static inline void v8_add_maglev(struct v8_image *v8, uint64_t data)
{
	static const uint8_t note[] = { 0, 0, 0, 0,  0, 83, 0, 0,  79, 0, 0,
					0, 0, 0, 75, 0, 0,  0, 28, 48, 71 };
	const uint32_t safepoints[] = { 0, 1, 1 | 1 << 4 | 1 << 7, 0, 32 | 1 << 8 | 49 << 16 };
	uint64_t code, notes = v8_bytes(v8, note, sizeof(note));
	v8->maglev = v8_code(v8, V8_BASELINE_KIND + 1, data, 0, &code);
	image_add(v8->image, safepoints, sizeof(safepoints));
	v8_words(v8, v8_tag(v8->maglev - V8_HEADER_BYTES))[2] = notes;
}

/* Baseline code has 16 bytes for each bytecode. Optimised code has "inner" from 16, and exits
 * at 48. */
static inline void v8_add_code(struct v8_image *v8)
{
	uint64_t *outer = v8_words(v8, v8->outer), code;
	v8->baseline =
		v8_code(v8, V8_BASELINE_KIND, outer[1], v8_bytes(v8, "\20\20\20\20", 4), &outer[1]);
	const uint64_t inlining[] = { v8_position(12, 0), 0 };
	uint64_t data = V8_OBJECT(
		v8, V8_ARRAY, v8_smi(11), 0, 0, V8_OBJECT(v8, V8_ARRAY, v8_smi(1), v8->inner | 2),
		0, 0, 0, v8->major >= 13 ? V8_OBJECT(v8, V8_WRAPPER, v8->outer) : v8->outer,
		v8_bytes(v8, inlining, sizeof(inlining)), v8_smi(48), 0, v8_smi(1));
	v8->optimised = v8_code(v8, V8_BASELINE_KIND + 2, data,
				v8_positions(v8, v8_position(4, 0), 16, v8_position(28, 1)), &code);
	if (v8->major >= 13)
		v8_add_maglev(v8, data);
	v8->regexp = v8_code(v8, v8->major >= 12 ? 3 : 2, 0, 0, &code);
}

static inline struct v8_image v8_image(struct image *image, unsigned major)
{
	struct v8_image v8 = { major, .image = image };
	image_init(image, RUNTIME_V8);
	v8_export_constants(&v8);
	v8.maps[V8_MAP] = v8_tag(IMAGE_ADDRESS + image->size); /* it is its own map */
	V8_OBJECT(&v8, V8_MAP, v8_smi(V8_MAP));
	for (unsigned type = 0; type < N_V8_TYPES; type++)
		if (type <= V8_THIN || type > V8_MAP)
			v8.maps[type] = V8_OBJECT(&v8, V8_MAP, v8_smi(type));
	v8_add_script(&v8);
	v8_add_code(&v8);

	const uint64_t position = V8_HEADER_BYTES - 1;
	image_add_question(image, v8_key(&v8, v8.inner, QUESTION_INTERPRETED), position);
	image_add_question(image, v8_key(&v8, v8.outer, QUESTION_CALLER), v8.baseline + 40);
	image_add_question(image, v8_key(&v8, v8.outer, QUESTION_CALLER), v8.optimised + 24);
	image_add_question(image, v8_key(&v8, v8.outer, QUESTION_CALLER), v8.optimised + 56);
	if (v8.maglev)
		image_add_question(image, v8_key(&v8, v8.outer, QUESTION_LEAF), v8.maglev + 20);
	const struct place_key leaf = { .check = v8_check_code(image_pointer(
						image, v8.regexp & -(uint64_t)V8_CHECKED_BYTES)) };
	image_add_question(image, leaf, v8.regexp);

	/* Any bytes will do for a source that is long enough to have marks. */
	uint64_t long_script =
		v8_script(&v8, V8_OBJECT(&v8, V8_EXTERNAL, v8_smi(2200), 0, IMAGE_ADDRESS),
			  v8_string(&v8, "long.js"));
	uint64_t last = v8_function(&v8, long_script, v8_string(&v8, "last"), 2100);
	image_add_question(image, v8_key(&v8, last, QUESTION_INTERPRETED), position);

	/* One with no name, under a debugger, whose frame BPF did not identify. */
	uint64_t nameless = v8_function(&v8, V8_OBJECT(&v8, V8_DEBUG_INFO, 0, 0, v8.script),
					v8_string(&v8, ""), 8);
	uint64_t bytecode = v8_words(&v8, nameless)[1];
	v8_words(&v8, nameless)[1] = V8_OBJECT(&v8, V8_INTERPRETER_DATA, bytecode);
	image_add_question(image,
			   (struct place_key){ V8_OBJECT(&v8, V8_FUNCTION, nameless),
					       .check = bytecode, .kind = QUESTION_INTERPRETED },
			   position + 4);
	return v8;
}
