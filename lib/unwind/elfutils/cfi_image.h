/*
 * A file's call frame information, repacked as a small ELF file in memory. Every Dwfl is given this
 * in place of the real file, so elfutils does no I/O while unwinding, holds no descriptor, and
 * parses no foreign section but the tables themselves.
 */
#pragma once

#include "object/image.h"
#include "unwind/elfutils/frame_index.h"

struct indexed_section {
	struct frame_section section;
	struct frame_index index;
};

struct cfi_image {
	uint8_t *bytes; /* holds the sections */
	size_t size;
	Elf *elf;
	uint64_t start, end; /* the addresses of the code, as its one segment */
	struct indexed_section eh_frame, debug_frame;
};

/* Fills in all but @start and @end. A file with no tables gives an image with none. */
int cfi_image_load(struct cfi_image *image, const struct image *source, unsigned own_opcode,
		   bool with_debug_frame);
void cfi_image_release(struct cfi_image *image);
size_t cfi_image_bytes(const struct cfi_image *image);

/* The section that covers @address, or NULL. */
const struct indexed_section *cfi_image_find(const struct cfi_image *image, uint64_t address,
					     uint64_t *ret_function_start);
