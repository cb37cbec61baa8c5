/* A process of .NET 8, 9 or 10, with one assembly, a heap of compiled code and precompiled code. */
#pragma once

#include <stdio.h>

#include "abi/runtime_record.h"
#include "image.h"

/* Offsets in the code of each method. */
enum {
	AFTER_PUSH = 1,
	IN_BODY = 8,
	AFTER_CALL = 13,
	AT_POP = 17,
	AT_SECOND_POP = 18,
	AT_TAIL_JUMP = 19,
	METHOD_BYTES = 21,
	METHOD_STRIDE = 64,
};

enum {
	ASSEMBLY_BYTES = 1024,
	FIRST_CODE = 8 * KIB, /* of the two ranges, from the image's start */
	RANGE_BYTES = 2 * KIB,
};

struct dotnet_image {
	uint8_t *assembly;
	char *version;
	uint64_t compiled, dynamic, stub;	      /* in the heap */
	uint64_t precompiled, handler, of_other_type; /* in the file */
};

static inline void *put_at(void *start, size_t offset, uint64_t value, size_t size)
{
	memcpy((uint8_t *)start + offset, &value, size);
	return start;
}

/* Shop.dll has the method Acme.Cart.Total, and Open in the nested type Box. Its section is at
 * 0x2000. */
static inline void write_assembly(uint8_t *pe)
{
	static const char strings[] = "\0Shop.dll\0Acme\0Cart\0Box\0Total\0Open";
	/* clang-format off */
	static const uint16_t tables[] = {
		0, 0, 2, 0, 0x45, 0, 0x200, 0, 0, 0, 0, 0, 1, 0, 2, 0, 2, 0, 1, 0,
		0, 1, 0, 0, 0,						/* the module */
		1, 0, 15, 10, 0, 1, 1,		2, 0, 20, 0, 0, 1, 2,	/* types */
		0, 0, 0, 0, 24, 0, 1,		0, 0, 0, 0, 30, 0, 1,	/* methods */
		2, 1,							/* nesting */
	};
	static const struct {
		uint32_t magic, version[2], text_bytes;
		uint16_t flags, n_streams;
		uint32_t tables[2];
		char tables_name[4];
		uint32_t strings[2];
		char strings_name[12];
	} root = { 0x424a5342, { 0 }, 0, 0, 2, { 64, sizeof(tables) }, "#~",
		   { 256, sizeof(strings) }, "#Strings" };
	static const uint32_t words[][2] = {
		{ 0, 0x5a4d }, { 60, 64 }, { 64, 0x4550 }, { 70, 1 }, { 84, 224 }, { 88, 0x10b },
		{ 296, 0x2000 }, { 324, 0x2000 }, { 328, 512 }, { 332, 512 },
		{ 520, 0x2000 + 80 }, { 524, 400 },
	};
	/* clang-format on */
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		put_at(pe, words[i][0], words[i][1], 4);
	memcpy(pe + 592, &root, sizeof(root));
	memcpy(pe + 592 + 64, tables, sizeof(tables));
	memcpy(pe + 592 + 256, strings, sizeof(strings));
}

/* A record with one pointer. */
static inline uint64_t add_holder(struct image *image, size_t offset, uint64_t pointer)
{
	return image_address(image, put_at(image_take(image, offset + 16), offset, pointer, 8));
}

static inline uint64_t add_method_record(struct image *image, unsigned release, uint64_t module,
					 uint32_t type_row, uint32_t method_row)
{
	uint8_t *type = put_at(image_take(image, 64), 24, module, 8);
	put_at(type, 8, type_row << (release == 8 ? 16 : 8), 4);
	uint8_t *chunk = put_at(image_take(image, 48), 0, image_address(image, type), 8);
	put_at(put_at(chunk, 32, method_row, 2), 34, 1, 1);
	return image_address(image, chunk + 32);
}

/* Each has the same code. @ret is its entry in a table of functions. */
static inline uint64_t add_method_code(struct image *image, uint64_t range, size_t index, void *ret)
{
	/* push rbp; push rbx; sub rsp, 24; nop; call; add rsp, 24; pop rbx; pop rbp; jmp rax */
	static const uint8_t code[METHOD_BYTES] = "\x55\x53\x48\x83\xec\x18\x66\x90\xe8\0\0\0\0"
						  "\x48\x83\xc4\x18\x5b\x5d\xff\xe0";
	static const uint8_t info[] = { 1, 6, 3, 0, 6, 0x22, 2, 0x30, 1, 0x50 };
	uint32_t start = (index + 1) * METHOD_STRIDE,
		 entry[] = { start, start + sizeof(code), start + 24 };
	memcpy(image_pointer(image, range + start), code, sizeof(code));
	memcpy(image_pointer(image, range + entry[2]), info, sizeof(info));
	memcpy(ret, entry, sizeof(entry));
	return range + start;
}

static inline uint64_t add_compiled_method(struct image *image, uint64_t range, size_t index,
					   uint64_t method)
{
	uint8_t *header = put_at(put_at(image_take(image, 48), 24, method, 8), 32, 1, 4);
	uint64_t start = add_method_code(image, range, index, header + 36);
	put_at(image_pointer(image, start - 8), 0, image_address(image, header), 8);
	return start;
}

/* Returns its fragment. */
static inline uint64_t add_code_range(struct image *image, uint64_t next, uint64_t start,
				      uint64_t flags, uint64_t owner)
{
	uint64_t range = IMAGE_ADD(image, uint64_t[6], start, 0, flags, 0, owner, owner);
	return IMAGE_ADD(image, uint64_t[4], next, start, start + RANGE_BYTES, range);
}

/* It gives .NET 10 the layout of 9. A range's flags are not those of the next type that has some.
 */
static inline void add_descriptor(struct image *image)
{
	static const char text[] =
		"{\"types\":{\"RangeSection\":{\"RangeBegin\":0},\"PEImageLayout\":{\"Flags\":20},"
		"\"ReadyToRunInfo\":{\"EntryPointToMethodDescMap\":432},"
		"\"Module\":{\"PEAssembly\":[280,\"pointer\"],\"ReadyToRunInfo\":984},"
		"\"PEImage\":{\"LoadedImageLayout\":120}}}";
	uint64_t address = image_text(image, text);
	uint64_t head =
		IMAGE_ADD(image, uint64_t[3], 0x0043414443434e44, sizeof(text) << 32, address);
	image_export(image, "DotNetRuntimeContractDescriptor", 0);
	image->file.symbols[image->n_symbols - 1].st_value = head - IMAGE_ADDRESS;
}

static inline void add_precompiled(struct image *image, unsigned release, uint8_t *module,
				   uint64_t range, struct dotnet_image *ret)
{
	uint8_t *functions = image_take(image, 36), *info = image_take(image, 456);
	ret->precompiled = add_method_code(image, range, 0, functions);
	ret->handler = add_method_code(image, range, 1, functions + 12);
	ret->of_other_type = add_method_code(image, range, 2, functions + 24);
	/* Both hash to the first of two buckets, which has overflowed into the other. */
	uint64_t *buckets = image_take(image, 3UL * 64), owner = image_address(image, module);
	buckets[0] = 2;
	buckets[8] = ret->of_other_type;
	buckets[12] = 1ULL << 63 | add_method_record(image, release, owner, 1, 2) >> 1;
	buckets[17] = ret->precompiled;
	buckets[21] = add_method_record(image, release, owner, 2, 2) >> 1;
	put_at(info, 40, image_address(image, info), 8);
	put_at(put_at(info, 80, image_address(image, functions), 8), 88, 3, 4);
	put_at(info, 448, image_address(image, buckets), 8);
	put_at(module, release == 8 ? 1152 : 984, image_address(image, info), 8);
}

static inline struct dotnet_image dotnet_image(struct image *image, unsigned release)
{
	image_init(image, RUNTIME_DOTNET);
	struct dotnet_image made = { image_take(image, ASSEMBLY_BYTES),
				     .version = image_take(image, 32) };
	write_assembly(made.assembly);
	sprintf(made.version, "@(#)Version %u.0.25", release);
	image->file.segments[0].p_flags = PF_W;
	image->file.segments[0].p_filesz = image->size;
	image_take(image, FIRST_CODE + 2 * RANGE_BYTES - image->size);
	uint64_t heap_start = IMAGE_ADDRESS + FIRST_CODE, file_start = heap_start + RANGE_BYTES;
	if (release == 10)
		add_descriptor(image);

	uint64_t view = add_holder(image, 8, image_address(image, made.assembly));
	uint8_t *module = put_at(image_take(image, 1160), release == 8 ? 272 : 280,
				 add_holder(image, 8, add_holder(image, 120, view)), 8);
	uint64_t owner = image_address(image, module);
	add_precompiled(image, release, module, file_start, &made);

	made.compiled = add_compiled_method(image, heap_start, 0,
					    add_method_record(image, release, owner, 1, 1));
	uint64_t dynamic =
		add_holder(image, release == 8 ? 24 : 32, image_text(image, "lambda_method1"));
	put_at(image_pointer(image, dynamic), 6, 7, 2);
	made.dynamic = add_compiled_method(image, heap_start, 1, dynamic);
	made.stub = made.dynamic + METHOD_STRIDE;
	put_at(image_pointer(image, made.stub - 8), 0, 1, 8);
	put_at(image_pointer(image, made.stub), 0, 0xe0ff, 2);
	uint64_t map = IMAGE_ADD(image, uint32_t[8], 0x00101010);
	uint64_t heap =
		IMAGE_ADD(image, uint64_t[6], 0, 0, heap_start, file_start, heap_start, map);

	uint64_t node = add_code_range(image, 0, heap_start, 3, heap);
	node = add_code_range(image, node | 1, file_start, 0, owner);
	for (unsigned shift = 17; shift < 57; shift += 8)
		node = add_holder(image, 8UL * (uint8_t)(IMAGE_ADDRESS >> shift), node);
	image_export(image, "g_dacTable", node);

	const uint64_t starts[] = { made.compiled, made.dynamic, made.precompiled, made.handler };
	for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
		image_add_question(image, (struct place_key){ .kind = QUESTION_LEAF },
				   starts[i] + IN_BODY);
		image_add_question(image, (struct place_key){ .kind = QUESTION_LEAF },
				   starts[i] + AT_POP);
		image_add_question(image, (struct place_key){ .kind = QUESTION_CALLER },
				   starts[i] + AFTER_CALL);
	}
	image_add_question(image, (struct place_key){ .kind = QUESTION_LEAF }, made.stub);
	return made;
}
