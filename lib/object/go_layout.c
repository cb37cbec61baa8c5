#include "object/go_layout.h"

enum {
	MAX_HEADER_SIZE = 8 + 8 * 8,
	MAX_FUNCTIONS = 4 << 20,
	MODULE_TEXT_WORD = 22, /* the place of "text" in the runtime's moduledata */
};

static bool parse_header(const struct image *image, struct reader header, struct go_layout *ret)
{
	uint32_t version = reader_uint(&header, 4);
	if (version != GO_1_2 && version != GO_1_16 && version != GO_1_18 && version != GO_1_20)
		return false;
	size_t word = image->word_size;
	/* Two bytes of padding, the size of the smallest instruction, and that of a pointer. */
	if (reader_uint(&header, 4) != (word << 24 | image->machine->smallest_instruction << 16))
		return false;

	struct go_layout layout = { .version = version, .entry_size = word };
	layout.n_functions = reader_uint(&header, word);
	if (version == GO_1_2) {
		layout.index = header.position;
	} else {
		reader_bytes(&header, word); /* the number of files */
		if (version != GO_1_16) {
			layout.text_address = reader_uint(&header, word);
			layout.entry_size = 4;
		}
		layout.names = reader_uint(&header, word);
		layout.units = reader_uint(&header, word);
		layout.files = reader_uint(&header, word);
		layout.pc_tables = reader_uint(&header, word);
		layout.index = layout.records = reader_uint(&header, word);
		if (layout.names < header.position || layout.pc_tables < layout.names ||
		    layout.index < layout.pc_tables || layout.index > MAX_SECTION_BYTES)
			return false;
	}
	if (header.failed || !layout.n_functions || layout.n_functions > MAX_FUNCTIONS)
		return false;
	*ret = layout;
	return true;
}

static bool parse_at(const struct image *image, uint64_t address, struct go_layout *ret)
{
	uint8_t bytes[MAX_HEADER_SIZE];
	struct file_range range = image_range(image, address);
	size_t size =
		source_read(&image->source, range.offset, bytes, MIN(range.size, sizeof(bytes)));
	if (!parse_header(image, reader_over(bytes, size), ret))
		return false;
	ret->address = address;
	ret->range = range;
	return true;
}

/* The word at @offset, or 0. */
static uint64_t word_at(struct reader reader, uint64_t offset, size_t word_size)
{
	reader_seek(&reader, offset);
	return reader_uint(&reader, word_size);
}

/* It opens with pointers to the table and to its names. */
int go_layout_read_module(const struct image *image, const struct go_layout *layout,
			  uint64_t ret[GO_MODULE_WORDS])
{
	size_t word = image->word_size;
	uint64_t budget = MAX_SECTION_BYTES;
	for (size_t i = image->n_segments; i-- > 0;) {
		const GElf_Phdr *segment = &image->segments[i];
		if (!(segment->p_flags & PF_W) || !segment->p_filesz || segment->p_filesz > budget)
			continue;
		budget -= segment->p_filesz;
		CLEANUP(free) uint8_t *bytes = malloc(segment->p_filesz);
		if (!bytes)
			return -ENOMEM;
		size_t size =
			source_read(&image->source, segment->p_offset, bytes, segment->p_filesz);
		image_relocate(image, segment->p_vaddr, bytes, size);

		struct reader data = reader_over(bytes, size);
		for (uint64_t at = -segment->p_vaddr % word; at < size; at += word) {
			if (word_at(data, at, word) != layout->address ||
			    word_at(data, at + word, word) != layout->address + layout->names)
				continue;
			for (size_t n = 0; n < GO_MODULE_WORDS; n++)
				ret[n] = word_at(data, at + n * word, word);
			return 0;
		}
	}
	return -ENOENT;
}

/* The table's own header does not say where the text starts from Go 1.26 on, nor after lld. */
static int find_text(const struct image *image, struct go_layout *layout)
{
	uint64_t module[GO_MODULE_WORDS];
	int err = go_layout_read_module(image, layout, module);
	if (err < 0)
		return err;
	layout->text_address = module[MODULE_TEXT_WORD];
	return image_code_segment(image, layout->text_address) ? 0 : -ENOENT;
}

/* A program may carry another as data, whose table has a good header but describes other code. */
static bool is_own_table(const struct image *image, const struct go_layout *layout)
{
	uint64_t index = layout->address + layout->index;
	size_t size = layout->entry_size;
	uint64_t first = image_uint(image, index, size);
	uint64_t record = layout->address + layout->records + image_uint(image, index + size, size);
	/* An entry point of 0 is one that the loader fills in. */
	return image_uint(image, record, size) == first &&
	       (go_entries_are_offsets(layout) || !first || image_code_segment(image, first));
}

/* An external linker merges the table into a larger section. */
static int scan(const struct image *image, struct go_layout *ret)
{
	uint64_t budget = 2 * MAX_SECTION_BYTES;
	int tries = 8;
	for (size_t i = image->n_segments; i-- > 0;) {
		const GElf_Phdr *segment = &image->segments[i];
		struct cursor cursor;
		cursor_open(&cursor, &image->source, segment->p_offset,
			    MIN(segment->p_filesz, budget));
		budget -= cursor.size;
		for (uint64_t at = -segment->p_vaddr % 4; at < cursor.size; at += 4) {
			struct reader bytes = cursor_at(&cursor, at, MAX_HEADER_SIZE);
			if (!parse_header(image, bytes, ret) ||
			    !parse_at(image, segment->p_vaddr + at, ret))
				continue;
			int err = is_own_table(image, ret) ? 0 : -ENOENT;
			if (!err && go_entries_are_offsets(ret))
				err = find_text(image, ret);
			if (err != -ENOENT || !--tries)
				return err;
		}
	}
	return -ENOENT;
}

int go_layout_find(const struct image *image, struct go_layout *ret)
{
	Elf *elf = image->file->elf;
	GElf_Shdr section;
	if (!image->machine)
		return -ENOENT;
	if (object_find_section(elf, ".gopclntab", &section) ||
	    object_find_section(elf, ".data.rel.ro.gopclntab", &section)) {
		if (!parse_at(image, section.sh_addr, ret))
			return -ENOENT;
		ret->range.size = MIN(ret->range.size, section.sh_size);
		return go_entries_are_offsets(ret) && !ret->text_address ? find_text(image, ret)
									 : 0;
	}
	if (!elf_nextscn(elf, NULL) || object_find_section(elf, ".noptrdata", NULL))
		return scan(image, ret);
	return -ENOENT;
}

uint8_t *go_layout_copy(const struct image *image, const struct go_layout *layout, size_t *ret_size)
{
	uint8_t *copy = malloc(layout->range.size + 1);
	if (!copy)
		return NULL;
	*ret_size = source_read(&image->source, layout->range.offset, copy, layout->range.size);
	if (go_layout_needs_relocation(image, layout))
		image_relocate(image, layout->address, copy, *ret_size);
	return copy;
}

struct go_record go_record_read(const struct go_layout *layout, struct reader *record)
{
	struct go_record fields = { .entry_point = reader_uint(record, layout->entry_size) };
	fields.name = reader_uint(record, 4);
	reader_bytes(record, 8); /* args, deferreturn */
	fields.sp_table = reader_uint(record, 4);
	fields.file_table = reader_uint(record, 4);
	fields.line_table = reader_uint(record, 4);
	fields.n_pcdata = reader_uint(record, 4);
	if (layout->version != GO_1_2)
		fields.unit = reader_uint(record, 4);
	if (layout->version == GO_1_20)
		reader_bytes(record, 4); /* startLine */
	fields.id = reader_uint(record, 1);
	fields.flags = reader_uint(record, 1);
	reader_bytes(record, 1);
	fields.n_funcdata = reader_uint(record, 1);
	return fields;
}
