#include "unwind/elfutils/frame_index.h"

#include <dwarf.h>

#include "unwind/elfutils/frame_instructions.h"

enum {
	MAX_CIE_BYTES = 256,
	ENTRIES_PER_STRETCH = 4,
};

struct record {
	struct reader body; /* from just after the id; its positions are the section's */
	bool is_cie;
	uint64_t cie_offset;
};

/* Remembers the last CIE, which the next FDE nearly always shares. */
struct parser {
	const struct frame_section *section;
	uint64_t cie_offset;
	int encoding;	       /* of its FDEs' addresses, or -1 */
	bool has_augmentation; /* so its FDEs do too */
};

static bool read_record(const struct frame_section *section, uint64_t offset, struct record *ret)
{
	struct reader reader = reader_over(section->bytes, section->size);
	reader_seek(&reader, offset);
	uint64_t length = reader_uint(&reader, 4);
	size_t id_size = length == UINT32_MAX ? 8 : 4;
	if (id_size == 8)
		length = reader_uint(&reader, 8);
	if (length < id_size || length > reader_left(&reader))
		return false;
	reader.size = reader.position + length;

	size_t id_offset = reader.position;
	uint64_t id = reader_uint(&reader, id_size);
	ret->is_cie = section->is_debug ? id == UINT64_MAX >> (64 - 8 * id_size) : id == 0;
	ret->cie_offset = section->is_debug ? id : id_offset - id;
	ret->body = reader;
	return true;
}

/* 0 if it is not fixed. */
static size_t number_size(int encoding, size_t word_size)
{
	static const uint8_t sizes[8] = {
		[DW_EH_PE_udata2] = 2, [DW_EH_PE_udata4] = 4, [DW_EH_PE_udata8] = 8
	};
	return (encoding & 7) == DW_EH_PE_absptr ? word_size : sizes[encoding & 7];
}

static uint64_t read_number(struct reader *reader, int encoding, size_t word_size)
{
	size_t size = number_size(encoding, word_size);
	if (!size || (encoding & 0x70) == DW_EH_PE_aligned) {
		reader_fail(reader);
		return 0;
	}
	return encoding & DW_EH_PE_signed ? (uint64_t)reader_int(reader, size)
					  : reader_uint(reader, size);
}

/* How the FDEs of a CIE write their addresses, or -1. */
static int read_augmentation(struct reader *cie, const char *letters, size_t word_size)
{
	uint64_t size = reader_uleb(cie);
	const void *bytes = reader_bytes(cie, size);
	struct reader data = reader_over(bytes, bytes ? size : 0);
	int address_encoding = DW_EH_PE_absptr;
	for (; *letters && strchr("RPLS", *letters); letters++) {
		int encoding = *letters == 'S' ? 0 : (int)reader_uint(&data, 1);
		if (*letters == 'R')
			address_encoding = encoding;
		if (*letters == 'P')
			read_number(&data, encoding, word_size);
	}
	return *letters || data.failed ? -1 : address_encoding;
}

/* It refuses whatever is unusual, for elfutils must find the instructions just where we do. */
static void read_cie(struct parser *parser, uint64_t offset)
{
	const struct frame_section *section = parser->section;
	*parser = (struct parser){ .section = section, .cie_offset = offset, .encoding = -1 };
	struct record cie;
	struct reader *body = &cie.body;
	if (!read_record(section, offset, &cie) || !cie.is_cie || reader_left(body) > MAX_CIE_BYTES)
		return;
	unsigned version = reader_uint(body, 1);
	const char *letters = reader_string(body);
	if (!letters || (letters[0] && letters[0] != 'z') || version > 4)
		return;
	/* An address's size, and after it a segment's, which is 0. */
	if (version == 4 && reader_uint(body, 2) != section->word_size)
		return;
	/* Both alignments, and the return address's column, which some versions give in LEB128. */
	reader_uleb(body);
	reader_uleb(body);
	if (reader_uint(body, 1) > INT8_MAX)
		return;

	parser->has_augmentation = letters[0];
	int encoding = letters[0] ? read_augmentation(body, letters + 1, section->word_size)
				  : DW_EH_PE_absptr;
	if (frame_instructions_are_modest(*body, number_size(encoding, section->word_size),
					  section->own_opcode))
		parser->encoding = encoding;
}

static bool read_range(struct parser *parser, struct record *fde, uint64_t *ret_start,
		       uint64_t *ret_size)
{
	const struct frame_section *section = parser->section;
	if (parser->encoding < 0 || parser->cie_offset != fde->cie_offset)
		read_cie(parser, fde->cie_offset);
	int relation = parser->encoding & 0xf0;
	if (parser->encoding < 0 || (relation != DW_EH_PE_absptr && relation != DW_EH_PE_pcrel))
		return false;
	uint64_t base = relation == DW_EH_PE_pcrel ? section->address + fde->body.position : 0;
	*ret_start = base + read_number(&fde->body, parser->encoding, section->word_size);
	*ret_size = read_number(&fde->body, parser->encoding, section->word_size);
	return !fde->body.failed;
}

/* @rest is an FDE's, from after its range. */
static bool is_modest(const struct parser *parser, struct reader rest)
{
	if (parser->has_augmentation)
		reader_bytes(&rest, reader_uleb(&rest));
	return frame_instructions_are_modest(
		rest, number_size(parser->encoding, parser->section->word_size),
		parser->section->own_opcode);
}

static int compare_entries(const void *a, const void *b)
{
	return COMPARE(((const struct frame_entry *)a)->start,
		       ((const struct frame_entry *)b)->start);
}

static int count_by_stretch(struct frame_index *index)
{
	const struct frame_entry *entries = index->entries.items;
	size_t n = index->entries.n;
	uint64_t span = n ? (int64_t)entries[n - 1].start - entries[0].start : 0;
	while (span >> index->stretch_bits > n / ENTRIES_PER_STRETCH)
		index->stretch_bits++;
	if (ARRAY_RESERVE(&index->stretches, (span >> index->stretch_bits) + 2) < 0)
		return -ENOMEM;
	for (size_t i = 0; i < n; i++) {
		size_t own = ((int64_t)entries[i].start - entries[0].start) >> index->stretch_bits;
		while (index->stretches.n <= own)
			index->stretches.items[index->stretches.n++] = i;
	}
	index->stretches.items[index->stretches.n++] = n;
	return 0;
}

int frame_index_build(struct frame_section *section, struct frame_index *index)
{
	struct parser parser = { .section = section, .encoding = -1 };
	size_t offset = 0;
	for (struct record record; read_record(section, offset, &record);
	     offset = record.body.size) {
		if (record.is_cie)
			continue;
		uint64_t start, size;
		bool is_good = read_range(&parser, &record, &start, &size) &&
			       is_modest(&parser, record.body);
		/* elfutils searches .debug_frame without our index, and might come upon this one.
		 */
		if (!is_good && section->is_debug)
			break;
		/* A linker leaves the entries of the functions that it dropped at address 0. */
		if (!is_good || !start || !size)
			continue;
		int64_t relative = (int64_t)(start - section->address);
		const struct frame_entry entry = { relative, offset, MIN(size, UINT32_MAX) };
		if (relative == entry.start && ARRAY_PUSH(&index->entries, entry) < 0)
			return -ENOMEM;
	}
	section->size = offset;
	ARRAY_TRIM(&index->entries);
	ARRAY_SORT(&index->entries, compare_entries);
	return count_by_stretch(index);
}

void frame_index_release(struct frame_index *index)
{
	ARRAY_RELEASE(&index->entries);
	ARRAY_RELEASE(&index->stretches);
}

size_t frame_index_bytes(const struct frame_index *index)
{
	return ARRAY_BYTES(&index->entries) + ARRAY_BYTES(&index->stretches);
}

bool frame_index_find(const struct frame_section *section, const struct frame_index *index,
		      uint64_t address, uint64_t *ret_start)
{
	const struct frame_entry *entries = index->entries.items;
	int64_t relative = (int64_t)(address - section->address);
	if (!index->entries.n || relative < entries[0].start)
		return false;
	size_t stretch = ((uint64_t)relative - entries[0].start) >> index->stretch_bits;
	const uint32_t *bounds = &index->stretches.items[MIN(stretch, index->stretches.n - 2)];
	const struct {
		const struct frame_entry *items;
		size_t n;
	} near = { entries + bounds[0], bounds[1] - bounds[0] };
	const struct frame_entry *entry = near.items + COUNT_UP_TO(&near, start, relative) - 1;
	if ((uint64_t)relative - entry->start >= entry->size)
		return false;
	*ret_start = section->address + entry->start;
	return true;
}
