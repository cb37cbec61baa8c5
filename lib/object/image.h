/* An ELF file as the loader sees it: segments and dynamic tables, which no strip can remove. */
#pragma once

#include "object/machine.h"
#include "object/object_file.h"
#include "object/source.h"

enum {
	MAX_IMAGE_SEGMENTS = 32
};

struct image {
	const struct object_file *file;
	const struct elf_machine *machine; /* NULL if it is unknown */
	struct byte_source source;
	size_t word_size;
	GElf_Phdr segments[MAX_IMAGE_SEGMENTS]; /* PT_LOAD only */
	size_t n_segments;
	GElf_Phdr eh_frame_header; /* zeroed if there is none */
	bool is_dynamic;
	uint64_t dynamic[DT_NUM]; /* by tag; 0 if absent */
	uint64_t gnu_hash_address;
	uint64_t versions_address;
};

/* Bytes of the file. */
struct file_range {
	uint64_t offset;
	uint64_t size;
};

struct relocation {
	uint64_t address;
	uint64_t addend;
	uint32_t type;
	uint32_t symbol;
	bool has_addend; /* otherwise it is the word at @address */
};

/* @file must outlive @image, which needs no release. */
void image_init(struct image *image, const struct object_file *file);

/* From @address to the end of its segment, or MAX_SECTION_BYTES. Empty if it is in none. */
struct file_range image_range(const struct image *image, uint64_t address);

/* The integer of @size bytes at @address, or 0. */
uint64_t image_uint(const struct image *image, uint64_t address, size_t size);

/* The executable segment that holds @address, or NULL. */
const GElf_Phdr *image_code_segment(const struct image *image, uint64_t address);

/* Visits each relocation that is applied at run time. */
typedef void relocation_visitor(void *context, const struct relocation *relocation);
void image_visit_relocations(const struct image *image, relocation_visitor *visit, void *context);

/* Fills in the pointers among @bytes, read from @address, that the linker left to the loader. */
void image_relocate(const struct image *image, uint64_t address, uint8_t *bytes, size_t size);
