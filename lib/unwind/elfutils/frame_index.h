/*
 * The functions of a .eh_frame or .debug_frame section, in order of address. We make it ourselves
 * because static programs have no .eh_frame_hdr, and .debug_frame never has an index.
 */
#pragma once

#include "base/array.h"

struct frame_section {
	const uint8_t *bytes;
	size_t size;
	uint64_t address; /* of .eh_frame */
	uint8_t word_size;
	bool is_debug;
	uint8_t own_opcode; /* see struct architecture */
};

/* As in the table of .eh_frame_hdr, the first two are relative to the section's address. */
struct frame_entry {
	int32_t start;
	int32_t description;
	uint32_t size;
};

/* Zeroed, it is empty. */
struct frame_index {
	ARRAY(struct frame_entry) entries;
	/*
	 * For each stretch of code from the first entry's start, how many entries start before it.
	 * Each step of a search through them all would be a cache miss.
	 */
	ARRAY(uint32_t) stretches;
	unsigned stretch_bits;
};

/*
 * Skips entries that make no sense or ask too much, and in .debug_frame all that follow one. Cuts
 * @section's size to where its entries end.
 */
int frame_index_build(struct frame_section *section, struct frame_index *index);
void frame_index_release(struct frame_index *index);
size_t frame_index_bytes(const struct frame_index *index);

/* The start of the function that holds @address. */
bool frame_index_find(const struct frame_section *section, const struct frame_index *index,
		      uint64_t address, uint64_t *ret_start);
