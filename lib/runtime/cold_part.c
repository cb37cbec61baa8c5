#include "runtime/cold_part.h"

#include <dwarf.h>

#include "unwind/elfutils/cfi_image.h"

/* What a description has after its length, as gcc writes it for C. */
enum {
	FIRST_OPERATION = 13
};

static struct reader description_at(const struct frame_section *section, int32_t offset)
{
	struct reader reader = reader_over(section->bytes, section->size);
	reader_bytes(&reader, offset);
	return reader;
}

/* No function does that. */
static bool starts_with_frame(const struct frame_section *section, const struct frame_entry *entry)
{
	struct reader description = description_at(section, entry->description);
	reader_bytes(&description, sizeof(uint32_t) + FIRST_OPERATION);
	uint64_t operation = reader_uint(&description, 1);
	return operation == DW_CFA_def_cfa_offset || operation == DW_CFA_def_cfa;
}

/* Its description comes right after the function's own. */
static uint64_t search(const struct indexed_section *table, uint64_t function)
{
	const struct frame_section *section = &table->section;
	const struct frame_entry *first = table->index.entries.items, *own = first;
	const struct frame_entry *end = first + table->index.entries.n;
	while (own < end && section->address + own->start != function)
		own++;
	if (own == end)
		return 0;
	struct reader description = description_at(section, own->description);
	uint64_t next = own->description + sizeof(uint32_t) + reader_uint(&description, 4);
	for (const struct frame_entry *entry = first; entry < end; entry++)
		if ((uint64_t)entry->description == next && starts_with_frame(section, entry))
			return section->address + entry->start;
	return 0;
}

uint64_t cold_part_find(const struct image *image, uint64_t function)
{
	struct cfi_image cfi = { 0 };
	uint64_t start =
		cfi_image_load(&cfi, image, 0, false) < 0 ? 0 : search(&cfi.eh_frame, function);
	cfi_image_release(&cfi);
	return start;
}
