#include "unwind/elfutils/cfi_image.h"

#include <dwarf.h>

/* A larger table is left out, and its file's stacks are cut. Chromium's has 30 MiB. */
#define MAX_TABLE_BYTES (64 * MIB)

enum {
	HEADERS_SIZE = 512, /* room for the ELF, program and section headers, and the names */
	INDEX_HEADER_SIZE = 12,
	INDEX_ENTRY_SIZE = 8,
};

enum section_number {
	SECTION_NAMES = 1,
	SECTION_EH_FRAME_HDR, /* libdw looks no further than .eh_frame, and without this scans it
				 all */
	SECTION_EH_FRAME,
	SECTION_DEBUG_FRAME,
	N_SECTIONS,
};

static const char *const section_names[N_SECTIONS] = { "", ".shstrtab", ".eh_frame_hdr",
						       ".eh_frame", ".debug_frame" };

struct placed_section {
	uint64_t address, offset, size;
};

struct writer {
	uint8_t *next;
	size_t word_size;
};

static void put(struct writer *writer, uint64_t value, size_t size)
{
	memcpy(writer->next, &value, size);
	writer->next += size;
}

static void put_words(struct writer *writer, const uint64_t *words, size_t n)
{
	for (size_t i = 0; i < n; i++)
		put(writer, words[i], writer->word_size);
}

static void write_headers(struct cfi_image *image, const struct image *source,
			  struct placed_section sections[N_SECTIONS])
{
	bool wide = source->word_size == 8;
	size_t file_size = wide ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr);
	size_t segment_size = wide ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);
	size_t section_size = wide ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
	const uint8_t identity[] = {
		ELFMAG0,     ELFMAG1,	ELFMAG2, ELFMAG3, wide ? ELFCLASS64 : ELFCLASS32,
		ELFDATA2LSB, EV_CURRENT
	};
	memcpy(image->bytes, identity, sizeof(identity));

	struct writer out = { image->bytes + EI_NIDENT, source->word_size };
	put(&out, ET_DYN, 2);
	put(&out, source->file->header.e_machine, 2);
	put(&out, EV_CURRENT, 4);
	put_words(&out, (uint64_t[]){ 0, file_size, file_size + segment_size }, 3);
	put(&out, 0, 4);
	const uint16_t counts[] = { file_size,	  segment_size, 1,
				    section_size, N_SECTIONS,	SECTION_NAMES };
	for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
		put(&out, counts[i], 2);

	put(&out, PT_LOAD, 4);
	put(&out, PF_X, wide ? 4 : 0);
	put_words(&out, (uint64_t[]){ 0, image->start, image->start, 0, image->end - image->start },
		  5);
	put(&out, PF_X, wide ? 0 : 4);
	put(&out, 1, out.word_size);

	struct placed_section *names = &sections[SECTION_NAMES];
	names->offset = file_size + segment_size + N_SECTIONS * section_size;
	names->size = HEADERS_SIZE - names->offset;
	char *first_name = (char *)image->bytes + names->offset, *name = first_name + 1;
	for (size_t i = 0; i < N_SECTIONS; i++) {
		const struct placed_section *section = &sections[i];
		uint8_t *end = out.next + section_size;
		if (section->size) {
			put(&out, name - first_name, 4);
			put(&out, i == SECTION_NAMES ? SHT_STRTAB : SHT_PROGBITS, 4);
			put_words(
				&out,
				(uint64_t[]){ 0, section->address, section->offset, section->size },
				4);
			name = stpcpy(name, section_names[i]) + 1;
		}
		out.next = end;
	}
}

/* The index claims the address of .eh_frame itself, so that its entries are relative to that. */
static void write_index(uint8_t *bytes, const struct frame_index *index)
{
	struct writer out = { .next = bytes };
	put(&out, 1, 1);
	put(&out, DW_EH_PE_datarel | DW_EH_PE_sdata4, 1);
	put(&out, DW_EH_PE_udata4, 1);
	put(&out, DW_EH_PE_datarel | DW_EH_PE_sdata4, 1);
	put(&out, 0, 4);
	put(&out, index->entries.n, 4);
	ARRAY_FOR_EACH(entry, &index->entries) {
		put(&out, entry->start, 4);
		put(&out, entry->description, 4);
	}
}

/* With no section headers, only .eh_frame_hdr says where the table starts, and nothing its size. */
static struct file_range find_eh_frame(const struct image *source, uint64_t *ret_address)
{
	GElf_Shdr header;
	if (object_find_section(source->file->elf, ".eh_frame", &header)) {
		*ret_address = header.sh_addr;
		return (struct file_range){ header.sh_offset, header.sh_size <= MAX_TABLE_BYTES
								      ? header.sh_size
								      : 0 };
	}
	uint64_t index = source->eh_frame_header.p_vaddr;
	if (!index || image_uint(source, index + 1, 1) != (DW_EH_PE_pcrel | DW_EH_PE_sdata4))
		return (struct file_range){ 0 };
	*ret_address = index + 4 + (int32_t)image_uint(source, index + 4, 4);
	struct file_range range = image_range(source, *ret_address);
	range.size = MIN(range.size, MAX_TABLE_BYTES);
	return range;
}

static Elf_Data *find_debug_frame(const struct object_file *file)
{
	Elf_Data *data = object_section(file->elf, ".debug_frame", NULL)
				 ?: object_section(file->debug_elf, ".debug_frame", NULL);
	return data && data->d_size <= MAX_TABLE_BYTES ? data : NULL;
}

/* .eh_frame is already in place, after the headers. */
static int pack(struct cfi_image *image, const struct image *source)
{
	struct frame_section *eh = &image->eh_frame.section, *debug = &image->debug_frame.section;
	size_t n_entries = image->eh_frame.index.entries.n;
	struct placed_section sections[N_SECTIONS] = { 0 };
	size_t size = HEADERS_SIZE;
	if (n_entries) {
		sections[SECTION_EH_FRAME] = (struct placed_section){ eh->address, size, eh->size };
		size = roundup(size + eh->size, 8);
		sections[SECTION_EH_FRAME_HDR] =
			(struct placed_section){ eh->address, size,
						 INDEX_HEADER_SIZE + n_entries * INDEX_ENTRY_SIZE };
		size = roundup(size + sections[SECTION_EH_FRAME_HDR].size, 8);
	}
	sections[SECTION_DEBUG_FRAME] = (struct placed_section){ 0, size, debug->size };
	image->size = roundup(size + debug->size, 8);
	uint8_t *bytes = realloc(image->bytes, image->size);
	if (!bytes)
		return -ENOMEM;
	image->bytes = bytes;

	memset(bytes, 0, HEADERS_SIZE);
	write_headers(image, source, sections);
	eh->bytes = bytes + HEADERS_SIZE;
	if (n_entries)
		write_index(bytes + sections[SECTION_EH_FRAME_HDR].offset, &image->eh_frame.index);
	if (debug->size)
		debug->bytes = memcpy(bytes + sections[SECTION_DEBUG_FRAME].offset, debug->bytes,
				      debug->size);

	image->elf = elf_memory((char *)bytes, image->size);
	return image->elf ? 0 : -ENOMEM;
}

int cfi_image_load(struct cfi_image *image, const struct image *source, unsigned own_opcode,
		   bool with_debug_frame)
{
	struct frame_section *eh = &image->eh_frame.section;
	struct file_range range = find_eh_frame(source, &eh->address);
	image->bytes = malloc(HEADERS_SIZE + range.size);
	if (!image->bytes)
		return -ENOMEM;
	eh->bytes = image->bytes + HEADERS_SIZE;
	eh->size =
		source_read(&source->source, range.offset, image->bytes + HEADERS_SIZE, range.size);
	eh->word_size = source->word_size;
	eh->own_opcode = own_opcode;

	const Elf_Data *debug = with_debug_frame ? find_debug_frame(source->file) : NULL;
	image->debug_frame.section = (struct frame_section){ .bytes = debug ? debug->d_buf : NULL,
							     .size = debug ? debug->d_size : 0,
							     .address = image->start,
							     .word_size = source->word_size,
							     .is_debug = true,
							     .own_opcode = own_opcode };

	return frame_index_build(eh, &image->eh_frame.index)
		?: frame_index_build(&image->debug_frame.section, &image->debug_frame.index)
		?: pack(image, source);
}

void cfi_image_release(struct cfi_image *image)
{
	elf_end(image->elf);
	free(image->bytes);
	frame_index_release(&image->eh_frame.index);
	frame_index_release(&image->debug_frame.index);
}

size_t cfi_image_bytes(const struct cfi_image *image)
{
	return image->size + frame_index_bytes(&image->eh_frame.index) +
	       frame_index_bytes(&image->debug_frame.index);
}

const struct indexed_section *cfi_image_find(const struct cfi_image *image, uint64_t address,
					     uint64_t *ret_function_start)
{
	const struct indexed_section *tables[] = { &image->eh_frame, &image->debug_frame };
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		if (frame_index_find(&tables[i]->section, &tables[i]->index, address,
				     ret_function_start))
			return tables[i];
	return NULL;
}
