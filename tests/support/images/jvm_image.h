/*
 * A JVM with one stub, and one compiled method that has another inlined. Every release has the same
 * records here, and its tables tell only of the fields that the real one has.
 */
#pragma once

#include "abi/runtime_record.h"
#include "image.h"

enum {
	JVM_SEGMENT_SHIFT = 6,
	JVM_FRAME_BYTES = 48,
	JVM_BYTECODES = 32, /* in each method, whose lines begin at 0, 4 and 12 */
	JVM_FIRST_LINE = 40,

	/* Offsets in a blob's code. */
	JVM_ENTRY = 8,
	JVM_OWN_CALL = 24,
	JVM_INLINED_CALL = 48,
	JVM_UNLISTED_CALL = 64,
	JVM_STUBS = 96,
	JVM_DEOPT_HANDLER = 104,
};

struct jvm_blob {
	uint64_t length, is_used; /* the block's head */
	struct jvm_code {
		uint64_t name, code_begin, mutable_data, method, entry, deopt_handler;
		uint64_t immutable_data, scopes;
		int32_t size, frame_words, code_offset, data_offset, compile_id, entry_offset;
		int32_t stubs_offset, original_pc, deopt_offset, metadata_offset, scopes_offset;
		int32_t pcs_offset;
		uint8_t bytes[128];
		struct jvm_pc {
			int32_t offset, scope;
		} pcs[4];
		uint8_t scope_bytes[16];
		uint64_t metadata[2];
	} code;
} __attribute__((aligned(1 << JVM_SEGMENT_SHIFT)));

struct jvm_image {
	unsigned release;
	struct image *image;
	struct jvm_blob *method, *stub;
	uint64_t *call_stub_return, *n_unloaded;
	uint64_t *structs; /* the pointer to the table */
};

struct jvm_body {
	uint64_t pool;
	uint16_t flags, code_size, name_index, padding;
	uint8_t bytecodes[JVM_BYTECODES], lines[8];
};

static inline uint64_t jvm_symbol(struct image *image, const char *text)
{
	uint16_t size = strlen(text);
	uint8_t *symbol = image_take(image, sizeof(size) + size + 1);
	memcpy(mempcpy(symbol, &size, sizeof(size)), text, size + 1);
	return image_address(image, symbol);
}

/* Returns its Method. Its bytecodes are at the address that jvm_bytecodes() gives. */
static inline uint64_t jvm_method(const struct jvm_image *jvm, const char *class, const char *name,
				  const char *file)
{
	struct image *image = jvm->image;
	uint8_t least = jvm->release >= 20;
	uint64_t holder = IMAGE_ADD(image, uint64_t[], jvm_symbol(image, class), 2);
	uint64_t tags = IMAGE_ADD(image, uint8_t[], 3, 0, 0, 0, 0, 1, 1);
	uint64_t pool = IMAGE_ADD(image, uint64_t[], tags, holder, 2ULL << 32 | 3, 0,
				  jvm_symbol(image, name), jvm_symbol(image, file));
	return IMAGE_ADD(image, uint64_t,
			 IMAGE_ADD(image, struct jvm_body, pool, 1, JVM_BYTECODES, 1,
				   .lines = { 0xff, least, 2 * JVM_FIRST_LINE + least, 4 << 3 | 1,
					      8 << 3 | 2 }));
}

static inline uint64_t jvm_bytecodes(struct image *image, uint64_t method)
{
	return *(uint64_t *)image_pointer(image, method) + offsetof(struct jvm_body, bytecodes);
}

static inline void jvm_fill_blob(struct image *image, struct jvm_blob *blob, const char *name)
{
	struct jvm_code *code = &blob->code;
	const int32_t start = offsetof(struct jvm_code, bytes);
	uint64_t address = image_address(image, code);
	blob->is_used = 1;
	*code = (struct jvm_code){
		.name = image_text(image, name),
		.code_begin = address + start,
		.mutable_data = address,
		.entry = address + start + JVM_ENTRY,
		.deopt_handler = address + start + JVM_DEOPT_HANDLER,
		.immutable_data = address,
		.scopes = image_address(image, code->scope_bytes),
		.size = sizeof(*code),
		.frame_words = JVM_FRAME_BYTES / 8,
		.code_offset = start,
		.entry_offset = JVM_ENTRY,
		.stubs_offset = start + JVM_STUBS,
		.original_pc = 16,
		.deopt_offset = start + JVM_DEOPT_HANDLER,
		.metadata_offset = offsetof(struct jvm_code, metadata),
		.scopes_offset = offsetof(struct jvm_code, scope_bytes),
		.pcs_offset = offsetof(struct jvm_code, pcs),
		.pcs = { { -1, 0 }, { JVM_OWN_CALL, 1 }, { JVM_INLINED_CALL, 4 }, { 128, 0 } },
	};
	/* call; add rsp, 16; jmp */
	static const uint8_t call[] = { 0xe8, 0, 0, 0, 0, 0x48, 0x83, 0xc4, 16, 0xeb, 0 };
	memset(code->bytes, 0x90, sizeof(code->bytes));
	memcpy(code->bytes + JVM_UNLISTED_CALL - 5, call, sizeof(call));
}

/* Returns its CodeHeap. */
static inline uint64_t jvm_add_code(struct jvm_image *jvm)
{
	struct image *image = jvm->image;
	image_take(image, -(uintptr_t)(image->bytes + image->size) % _Alignof(struct jvm_blob));
	jvm->method = image_take(image, 2 * sizeof(struct jvm_blob));
	jvm->stub = jvm->method + 1;
	jvm_fill_blob(image, jvm->method, "nmethod");
	jvm_fill_blob(image, jvm->stub, "StubRoutines (continuation stubs)");

	struct jvm_code *code = &jvm->method->code;
	code->method = code->metadata[0] = jvm_method(jvm, "com/acme/Cart", "total", "Cart.java");
	code->metadata[1] = jvm_method(jvm, "com/acme/Item", "price", "Item.java");
	/* Each has its caller's offset, and its method and bytecode, both counted from 1. */
	static const uint8_t scopes[] = { 0, 0, 1, 5, 1, 2, 13 };
	for (size_t i = 0; i < sizeof(scopes); i++)
		code->scope_bytes[i] = scopes[i] + (jvm->release >= 20);

	const size_t n_segments = sizeof(struct jvm_blob) >> JVM_SEGMENT_SHIFT;
	uint8_t *map = image_take(image, 2 * n_segments);
	for (size_t i = 0; i < 2 * n_segments; i++)
		map[i] = i % n_segments;
	uint64_t low = image_address(image, jvm->method), high = low + 2 * sizeof(struct jvm_blob);
	return IMAGE_ADD(image, uint64_t[], low, high, image_address(image, map),
			 JVM_SEGMENT_SHIFT);
}

/* Returns the prologue of hsperfdata. */
static inline uint64_t jvm_add_counters(struct jvm_image *jvm)
{
	struct counter {
		uint32_t size, name_offset, unused[2], data_offset;
		char name[28];
		uint64_t value;
	} counter = { sizeof(counter), offsetof(struct counter, name),
		      .data_offset = offsetof(struct counter, value), "sun.ci.totalCompiles" };
	uint64_t prologue = IMAGE_ADD(jvm->image, uint32_t[], [6] = 32, 2);
	image_add(jvm->image, &counter, sizeof(counter));
	strcpy(counter.name, "java.cls.unloadedClasses");
	jvm->n_unloaded = image_pointer(
		jvm->image, image_add(jvm->image, &counter, sizeof(counter)) + counter.data_offset);
	return prologue;
}

/* With no field, it is of the type's size. */
struct jvm_row {
	const char *type, *field;
	uint64_t value;
	bool is_absent;
};

static inline uint64_t jvm_add_table(struct image *image, const struct jvm_row *rows, size_t n,
				     bool has_fields)
{
	size_t n_present = 0;
	for (size_t i = 0; i < n; i++)
		n_present += !rows[i].is_absent && !!rows[i].field == has_fields;
	uint64_t *table = image_take(image, (4 * n_present + 1) * sizeof(*table)), *next = table;
	for (const struct jvm_row *row = rows; row < rows + n; row++) {
		if (row->is_absent || !!row->field != has_fields)
			continue;
		*next++ = image_text(image, row->type);
		*next++ = has_fields ? image_text(image, row->field) : 0;
		*next++ = row->value >= IMAGE_ADDRESS;
		*next++ = row->value;
	}
	return image_address(image, table);
}

static inline void jvm_add_tables(struct jvm_image *jvm, uint64_t heap)
{
	struct image *image = jvm->image;
	const unsigned release = jvm->release;
	const bool has_pointers = release > 8 && release < 23;
	uint64_t stub = jvm->stub->code.code_begin;
	uint64_t call_stub_return = IMAGE_ADD(image, uint64_t, stub + JVM_UNLISTED_CALL);
	uint64_t queue = IMAGE_ADD(image, uint64_t[], stub, JVM_ENTRY);
	uint64_t heaps = IMAGE_ADD(image, uint64_t[], 1, IMAGE_ADD(image, uint64_t, heap));
	jvm->call_stub_return = image_pointer(image, call_stub_return);
#define ROW(type, field, value, is_present)       \
	{                                         \
		type, field, value, !(is_present) \
	}
#define VARIABLE(type, field, value, is_present) \
	ROW(type, field, IMAGE_ADD(image, uint64_t, value), is_present)
#define CODE(type, field, member, is_present) \
	ROW(type, field, offsetof(struct jvm_code, member), is_present)
	const struct jvm_row rows[] = {
		VARIABLE("Abstract_VM_Version", "_vm_major_version", release > 8 ? release : 25, 1),
		VARIABLE("AbstractInterpreter", "_code", queue, 1),
		VARIABLE("PerfMemory", "_prologue", jvm_add_counters(jvm), 1),
		VARIABLE("CodeCache", "_heap", heap, release == 8),
		VARIABLE("CodeCache", "_heaps", heaps, release > 8),
		ROW("StubRoutines", "_call_stub_return_address", call_stub_return, 1),
		ROW("StubQueue", "_stub_buffer", 0, 1),
		ROW("StubQueue", "_buffer_limit", 8, 1),
		ROW("GrowableArrayBase", "_len", 0, 1),
		ROW("GrowableArray<int>", "_data", 8, 1),
		ROW("VirtualSpace", "_low", 0, 1),
		ROW("VirtualSpace", "_high", 8, 1),
		ROW("VirtualSpace", "_high_boundary", 8, 1),
		ROW("CodeHeap", "_memory", 0, 1),
		ROW("CodeHeap", "_segmap", 16, 1),
		ROW("CodeHeap", "_log2_segment_size", 24, 1),
		ROW("HeapBlock", NULL, offsetof(struct jvm_blob, code), 1),
		ROW("HeapBlock::Header", "_used", 8, 1),
		CODE("CodeBlob", "_name", name, 1),
		CODE("CodeBlob", "_size", size, 1),
		CODE("CodeBlob", "_frame_size", frame_words, 1),
		CODE("CodeBlob", "_code_begin", code_begin, has_pointers),
		CODE("CodeBlob", "_code_offset", code_offset, !has_pointers),
		CODE("CodeBlob", "_data_offset", data_offset, 1),
		CODE("CodeBlob", "_mutable_data", mutable_data, release >= 25),
		CODE("CodeBlob", "_relocation_size", metadata_offset, release >= 25),
		CODE("nmethod", "_method", method, 1),
		CODE("nmethod", "_compile_id", compile_id, 1),
		CODE("nmethod", "_verified_entry_point", entry, release < 23),
		CODE("nmethod", "_verified_entry_offset", entry_offset, release >= 23),
		CODE("nmethod", "_stub_offset", stubs_offset, 1),
		CODE("nmethod", "_orig_pc_offset", original_pc, 1),
		CODE("CompiledMethod", "_deopt_handler_begin", deopt_handler, has_pointers),
		CODE("nmethod", "_deopt_handler_offset", deopt_offset, !has_pointers),
		CODE("nmethod", "_immutable_data", immutable_data, release >= 23),
		CODE("nmethod", "_metadata_offset", metadata_offset, release < 25),
		CODE("CompiledMethod", "_scopes_data_begin", scopes, has_pointers),
		CODE("nmethod", "_scopes_data_offset", scopes_offset, !has_pointers),
		CODE("nmethod", "_scopes_pcs_offset", pcs_offset, 1),
		CODE("nmethod", "_dependencies_offset", scopes_offset, release < 23),
		ROW("PcDesc", NULL, sizeof(struct jvm_pc), 1),
		ROW("PcDesc", "_pc_offset", 0, 1),
		ROW("PcDesc", "_scope_decode_offset", 4, 1),
		ROW("Method", "_constMethod", 0, 1),
		ROW("ConstMethod", NULL, offsetof(struct jvm_body, bytecodes), 1),
		ROW("ConstMethod", "_constants", 0, 1),
		ROW("ConstMethod", "_flags", 8, 1),
		ROW("ConstMethod", "_code_size", 10, 1),
		ROW("ConstMethod", "_name_index", 12, 1),
		ROW("ConstantPool", NULL, 24, 1),
		ROW("ConstantPool", "_tags", 0, 1),
		ROW("ConstantPool", "_pool_holder", 8, 1),
		ROW("ConstantPool", "_length", 16, 1),
		ROW("ConstantPool", "_source_file_name_index", 20, release >= 15),
		ROW("Klass", "_name", 0, 1),
		ROW("InstanceKlass", "_source_file_name_index", 8, release < 15),
		ROW("Symbol", "_length", 0, 1),
		ROW("Symbol", "_body", 2, 1),
	};
#undef CODE
#undef VARIABLE
#undef ROW
	jvm->structs = image_export(image, "gHotSpotVMStructs",
				    jvm_add_table(image, rows, ARRAY_SIZE(rows), true));
	image_export(image, "gHotSpotVMTypes", jvm_add_table(image, rows, ARRAY_SIZE(rows), false));
	image_export(image, "gHotSpotVMStructEntryArrayStride", 32);
	image_export(image, "gHotSpotVMStructEntryTypeNameOffset", 0);
	image_export(image, "gHotSpotVMStructEntryFieldNameOffset", 8);
	image_export(image, "gHotSpotVMStructEntryIsStaticOffset", 16);
	image_export(image, "gHotSpotVMStructEntryOffsetOffset", 24);
	image_export(image, "gHotSpotVMStructEntryAddressOffset", 24);
	image_export(image, "gHotSpotVMTypeEntryArrayStride", 32);
	image_export(image, "gHotSpotVMTypeEntryTypeNameOffset", 0);
	image_export(image, "gHotSpotVMTypeEntrySizeOffset", 24);
}

static inline struct jvm_image jvm_image(struct image *image, unsigned release)
{
	struct jvm_image jvm = { release, .image = image };
	image_init(image, RUNTIME_HOTSPOT);
	jvm_add_tables(&jvm, jvm_add_code(&jvm));

	const struct place_key leaf = { .kind = QUESTION_LEAF },
			       caller = { .kind = QUESTION_CALLER };
	uint64_t code = jvm.method->code.code_begin, stub = jvm.stub->code.code_begin;
	image_add_question(image, leaf, code);
	image_add_question(image, leaf, code + JVM_INLINED_CALL - 1);
	image_add_question(image, caller, code + JVM_INLINED_CALL);
	image_add_question(image, caller, code + JVM_INLINED_CALL + 3);
	image_add_question(image, caller, code + JVM_UNLISTED_CALL);
	image_add_question(image, caller, code + JVM_DEOPT_HANDLER);
	image_add_question(image, leaf, stub);
	image_add_question(image, caller, stub + JVM_UNLISTED_CALL);
	image_add_question(image, caller, stub + JVM_OWN_CALL);
	uint64_t lambda = jvm_method(&jvm, "Job$$Lambda$7+0x00c0", "r\xc3\xa9\xe6\xbc\xa2", "");
	uint64_t hidden = jvm_method(&jvm, "LambdaForm$MH+0x00c0", "invoke", "LambdaForm");
	image_add_question(image, (struct place_key){ lambda, .kind = QUESTION_INTERPRETED }, 5);
	image_add_question(image, (struct place_key){ hidden, .kind = QUESTION_INTERPRETED },
			   jvm_bytecodes(image, hidden) + 12);
	return jvm;
}
