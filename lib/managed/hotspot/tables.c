#include "managed/hotspot/tables.h"

#include <string.h>

enum {
	MAX_ROWS = 8192,
	MAX_WORD_BYTES = 64,
};

#define NEEDED(member) offsetof(struct hotspot_fields, member), true
#define OPTIONAL(member) offsetof(struct hotspot_fields, member), false

/* With no field, a row is for the type's size. Releases move fields between types. */
static const struct wanted {
	const char *type, *field;
	uint16_t offset;
	bool is_needed;
} wanted[] = {
	{ "Abstract_VM_Version", "_vm_major_version", NEEDED(major_version) },
	{ "StubRoutines", "_call_stub_return_address", NEEDED(call_stub_return) },
	{ "AbstractInterpreter", "_code", NEEDED(interpreter_code) },
	{ "PerfMemory", "_prologue", OPTIONAL(perf_prologue) },
	{ "CodeCache", "_heap", OPTIONAL(code_heap) },
	{ "CodeCache", "_heaps", OPTIONAL(code_heaps) },
	{ "StubQueue", "_stub_buffer", NEEDED(queue.buffer) },
	{ "StubQueue", "_buffer_limit", NEEDED(queue.limit) },
	{ "GenericGrowableArray", "_len", NEEDED(array.length) },
	{ "GrowableArrayBase", "_len", NEEDED(array.length) },
	{ "GrowableArray<int>", "_data", NEEDED(array.data) },
	{ "VirtualSpace", "_low", NEEDED(space.low) },
	{ "VirtualSpace", "_high", NEEDED(space.high) },
	{ "VirtualSpace", "_high_boundary", NEEDED(space.high_boundary) },
	{ "CodeHeap", "_memory", NEEDED(heap.memory) },
	{ "CodeHeap", "_segmap", NEEDED(heap.segment_map) },
	{ "CodeHeap", "_log2_segment_size", NEEDED(heap.segment_shift) },
	{ "HeapBlock", NULL, NEEDED(block.bytes) },
	{ "HeapBlock::Header", "_used", NEEDED(block.is_used) },
	{ "CodeBlob", "_name", NEEDED(blob.name) },
	{ "CodeBlob", "_size", NEEDED(blob.size) },
	{ "CodeBlob", "_frame_size", NEEDED(blob.frame_words) },
	{ "CodeBlob", "_code_begin", OPTIONAL(blob.code_begin) },
	{ "CodeBlob", "_code_offset", OPTIONAL(blob.code_offset) },
	{ "CodeBlob", "_data_offset", OPTIONAL(blob.data_offset) },
	{ "CodeBlob", "_mutable_data", OPTIONAL(blob.mutable_data) },
	{ "CodeBlob", "_relocation_size", OPTIONAL(blob.relocation_size) },
	{ "nmethod", "_method", NEEDED(nmethod.method) },
	{ "CompiledMethod", "_method", NEEDED(nmethod.method) },
	{ "nmethod", "_compile_id", NEEDED(nmethod.compile_id) },
	{ "nmethod", "_verified_entry_point", OPTIONAL(nmethod.entry) },
	{ "nmethod", "_verified_entry_offset", OPTIONAL(nmethod.entry_offset) },
	{ "nmethod", "_stub_offset", NEEDED(nmethod.stubs_offset) },
	{ "nmethod", "_orig_pc_offset", NEEDED(nmethod.original_pc_offset) },
	{ "CompiledMethod", "_deopt_handler_begin", OPTIONAL(nmethod.deopt_handler) },
	{ "nmethod", "_deoptimize_offset", OPTIONAL(nmethod.deopt_offset) },
	{ "nmethod", "_deopt_handler_offset", OPTIONAL(nmethod.deopt_offset) },
	{ "nmethod", "_deopt_handler_entry_offset", OPTIONAL(nmethod.deopt_offset) },
	{ "CompiledMethod", "_deopt_mh_handler_begin", OPTIONAL(nmethod.handle_deopt_handler) },
	{ "nmethod", "_deoptimize_mh_offset", OPTIONAL(nmethod.handle_deopt_offset) },
	{ "nmethod", "_deopt_mh_handler_offset", OPTIONAL(nmethod.handle_deopt_offset) },
	{ "nmethod", "_immutable_data", OPTIONAL(nmethod.immutable_data) },
	{ "nmethod", "_metadata_offset", OPTIONAL(nmethod.metadata_offset) },
	{ "CompiledMethod", "_scopes_data_begin", OPTIONAL(nmethod.scopes) },
	{ "nmethod", "_scopes_data_offset", OPTIONAL(nmethod.scopes_offset) },
	{ "nmethod", "_scopes_pcs_offset", NEEDED(nmethod.pcs_offset) },
	{ "nmethod", "_dependencies_offset", OPTIONAL(nmethod.pcs_end_offset) },
	{ "PcDesc", NULL, NEEDED(pc.bytes) },
	{ "PcDesc", "_pc_offset", NEEDED(pc.pc_offset) },
	{ "PcDesc", "_scope_decode_offset", NEEDED(pc.scope_offset) },
	{ "Method", "_constMethod", NEEDED(const_method) },
	{ "ConstMethod", NULL, NEEDED(body.bytes) },
	{ "ConstMethod", "_constants", NEEDED(body.pool) },
	{ "ConstMethod", "_flags", NEEDED(body.flags) },
	{ "ConstMethod", "_flags._flags", NEEDED(body.flags) },
	{ "ConstMethod", "_code_size", NEEDED(body.code_size) },
	{ "ConstMethod", "_name_index", NEEDED(body.name_index) },
	{ "ConstantPool", NULL, NEEDED(pool.bytes) },
	{ "ConstantPool", "_tags", NEEDED(pool.tags) },
	{ "ConstantPool", "_pool_holder", NEEDED(pool.holder) },
	{ "ConstantPool", "_length", NEEDED(pool.length) },
	{ "ConstantPool", "_source_file_name_index", OPTIONAL(pool.source_index) },
	{ "Klass", "_name", NEEDED(class.name) },
	{ "InstanceKlass", "_source_file_name_index", OPTIONAL(class.source_index) },
	{ "Symbol", "_length", NEEDED(symbol.length) },
	{ "Symbol", "_body", NEEDED(symbol.body) },
};

static uint64_t variable(const struct library *library, const char *suffix)
{
	char name[MAX_WORD_BYTES];
	snprintf(name, sizeof(name), "gHotSpotVM%s", suffix);
	return memory_word(library->memory, library_symbol(library, name));
}

static void set_field(struct hotspot_fields *fields, const char *type, const char *field,
		      uint64_t value)
{
	for (const struct wanted *row = wanted; row < wanted + ARRAY_SIZE(wanted); row++)
		if (!row->field == !field && strcmp(row->type, type) == 0 &&
		    (!field || strcmp(row->field, field) == 0))
			memcpy((char *)fields + row->offset, &value, sizeof(value));
}

static bool read_structs(const struct library *library, struct hotspot_fields *fields)
{
	struct memory *memory = library->memory;
	uint64_t row = variable(library, "Structs"),
		 stride = variable(library, "StructEntryArrayStride"),
		 type_at = variable(library, "StructEntryTypeNameOffset"),
		 field_at = variable(library, "StructEntryFieldNameOffset"),
		 is_static_at = variable(library, "StructEntryIsStaticOffset"),
		 offset_at = variable(library, "StructEntryOffsetOffset"),
		 address_at = variable(library, "StructEntryAddressOffset");
	for (size_t i = 0; stride && i < MAX_ROWS && memory_word(memory, row + type_at);
	     i++, row += stride) {
		char type[MAX_WORD_BYTES], field[MAX_WORD_BYTES];
		memory_string(memory, memory_word(memory, row + type_at), type, sizeof(type));
		memory_string(memory, memory_word(memory, row + field_at), field, sizeof(field));
		uint64_t value_at = memory_int(memory, row + is_static_at) ? address_at : offset_at;
		set_field(fields, type, field, memory_word(memory, row + value_at));
	}
	return stride;
}

static bool read_types(const struct library *library, struct hotspot_fields *fields)
{
	struct memory *memory = library->memory;
	uint64_t row = variable(library, "Types"),
		 stride = variable(library, "TypeEntryArrayStride"),
		 type_at = variable(library, "TypeEntryTypeNameOffset"),
		 size_at = variable(library, "TypeEntrySizeOffset");
	for (size_t i = 0; stride && i < MAX_ROWS && memory_word(memory, row + type_at);
	     i++, row += stride) {
		char type[MAX_WORD_BYTES];
		memory_string(memory, memory_word(memory, row + type_at), type, sizeof(type));
		set_field(fields, type, NULL, memory_word(memory, row + size_at));
	}
	return stride;
}

bool hotspot_read_fields(const struct library *library, struct hotspot_fields *ret)
{
	memset(ret, 0xff, sizeof(*ret));
	return read_structs(library, ret) && read_types(library, ret);
}

static bool has_either(uint64_t first, uint64_t second)
{
	return first != ABSENT || second != ABSENT;
}

bool hotspot_fields_suffice(const struct hotspot_fields *fields)
{
	for (const struct wanted *row = wanted; row < wanted + ARRAY_SIZE(wanted); row++)
		if (row->is_needed &&
		    *(const uint64_t *)((const char *)fields + row->offset) == ABSENT)
			return false;
	return fields->pc.bytes && has_either(fields->code_heap, fields->code_heaps) &&
	       has_either(fields->blob.code_begin, fields->blob.code_offset) &&
	       has_either(fields->nmethod.entry, fields->nmethod.entry_offset) &&
	       has_either(fields->nmethod.scopes, fields->nmethod.scopes_offset) &&
	       has_either(fields->nmethod.pcs_end_offset, fields->nmethod.immutable_data) &&
	       has_either(fields->nmethod.metadata_offset, fields->blob.mutable_data);
}
