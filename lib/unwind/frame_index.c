#include "unwind/frame_index.h"

#include <dwarf.h>

#include "base/reader.h"
#include "object/sorted.h"

struct record {
	struct reader body; /* from just after the id; its positions are the section's */
	bool is_cie;
	uint64_t cie_offset;
};

/* Remembers the last CIE, which the next FDE nearly always shares. */
struct parser {
	const struct frame_section *section;
	uint64_t cie_offset;
	int encoding;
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

static uint64_t read_number(struct reader *reader, int encoding, size_t word_size)
{
	static const uint8_t sizes[8] = {
		[DW_EH_PE_udata2] = 2, [DW_EH_PE_udata4] = 4, [DW_EH_PE_udata8] = 8
	};
	size_t size = (encoding & 7) == DW_EH_PE_absptr ? word_size : sizes[encoding & 7];
	if (!size) {
		reader_fail(reader);
		return 0;
	}
	return encoding & DW_EH_PE_signed ? (uint64_t)reader_int(reader, size)
					  : reader_uint(reader, size);
}

/* How the FDEs of a CIE write their addresses, or -1. */
static int read_encoding(const struct frame_section *section, uint64_t cie_offset)
{
	struct record cie;
	if (!read_record(section, cie_offset, &cie) || !cie.is_cie)
		return -1;
	struct reader *body = &cie.body;
	unsigned version = reader_uint(body, 1);
	const char *augmentation = reader_string(body);
	if (!augmentation || augmentation[0] != 'z')
		return augmentation ? DW_EH_PE_absptr : -1;

	/* The address sizes, both alignments, the return address column, and the data's length. */
	reader_bytes(body, version >= 4 ? 2 : 0);
	for (int i = 0; i < 4; i++)
		reader_uleb(body);
	for (const char *letter = augmentation + 1; *letter; letter++) {
		if (!strchr("RPL", *letter))
			continue;
		int encoding = (int)reader_uint(body, 1);
		if (*letter == 'R')
			return body->failed ? -1 : encoding;
		if (*letter == 'P')
			read_number(body, encoding, section->word_size);
	}
	return DW_EH_PE_absptr;
}

static bool read_range(struct parser *parser, struct record *fde, uint64_t *ret_start,
		       uint64_t *ret_size)
{
	const struct frame_section *section = parser->section;
	if (parser->encoding < 0 || parser->cie_offset != fde->cie_offset) {
		parser->cie_offset = fde->cie_offset;
		parser->encoding = read_encoding(section, fde->cie_offset);
	}
	int relation = parser->encoding & 0xf0;
	if (parser->encoding < 0 || (relation != DW_EH_PE_absptr && relation != DW_EH_PE_pcrel))
		return false;
	uint64_t base = relation == DW_EH_PE_pcrel ? section->address + fde->body.position : 0;
	*ret_start = base + read_number(&fde->body, parser->encoding, section->word_size);
	*ret_size = read_number(&fde->body, parser->encoding, section->word_size);
	return !fde->body.failed;
}

static int compare_entries(const void *a, const void *b)
{
	return COMPARE(((const struct frame_entry *)a)->start,
		       ((const struct frame_entry *)b)->start);
}

int frame_index_build(struct frame_section *section, frame_entries *entries)
{
	struct parser parser = { .section = section, .encoding = -1 };
	size_t offset = 0;
	for (struct record record; read_record(section, offset, &record);
	     offset = record.body.size) {
		uint64_t start, size;
		/* A linker leaves the entries of the functions that it dropped at address 0. */
		if (record.is_cie || !read_range(&parser, &record, &start, &size) || !start ||
		    !size)
			continue;
		int64_t relative = (int64_t)(start - section->address);
		if (relative == (int32_t)relative &&
		    ARRAY_PUSH(entries, (struct frame_entry){ relative, offset }) < 0)
			return -ENOMEM;
	}
	section->size = offset;
	if (entries->n)
		qsort(entries->items, entries->n, sizeof(*entries->items), compare_entries);
	return 0;
}

bool frame_index_find(const struct frame_section *section, const struct frame_entry *entries,
		      size_t n_entries, uint64_t address, uint64_t *ret_start)
{
	struct {
		const struct frame_entry *items;
		size_t n;
	} index = { entries, n_entries };
	size_t n = COUNT_UP_TO(&index, start, (int64_t)(address - section->address));
	struct parser parser = { .section = section, .encoding = -1 };
	struct record fde;
	uint64_t start, size;
	if (!n || !read_record(section, entries[n - 1].description, &fde) ||
	    !read_range(&parser, &fde, &start, &size) || address - start >= size)
		return false;
	*ret_start = start;
	return true;
}
