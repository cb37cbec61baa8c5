#include "object/image.h"

enum {
	MAX_DYNAMIC_BYTES = 64 * KIB,
	MAX_RELOCATION_SECTIONS = 4,
};

static void read_dynamic(struct image *image, const GElf_Phdr *segment)
{
	struct cursor cursor;
	cursor_open(&cursor, &image->source, segment->p_offset,
		    MIN(segment->p_filesz, MAX_DYNAMIC_BYTES));
	size_t entry_size = 2 * image->word_size;
	for (uint64_t offset = 0;; offset += entry_size) {
		struct reader entry = cursor_at(&cursor, offset, entry_size);
		uint64_t tag = reader_uint(&entry, image->word_size);
		uint64_t value = reader_uint(&entry, image->word_size);
		if (tag == DT_NULL)
			break;
		if (tag < DT_NUM)
			image->dynamic[tag] = value;
		else if (tag == DT_GNU_HASH)
			image->gnu_hash_address = value;
		else if (tag == DT_VERSYM)
			image->versions_address = value;
	}
	image->is_dynamic = true;
}

void image_init(struct image *image, const struct object_file *file)
{
	*image = (struct image){
		.file = file,
		.machine = MACHINE_PART(elf_machine, file->header.e_machine),
		.source.fd = file->fd,
		.word_size = file->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4,
	};
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && image->n_segments < MAX_IMAGE_SEGMENTS)
			image->segments[image->n_segments++] = segment;
		else if (segment.p_type == PT_GNU_EH_FRAME)
			image->eh_frame_header = segment;
		else if (segment.p_type == PT_DYNAMIC && !image->is_dynamic)
			read_dynamic(image, &segment);
	}
}

struct file_range image_range(const struct image *image, uint64_t address)
{
	for (size_t i = 0; address && i < image->n_segments; i++) {
		const GElf_Phdr *segment = &image->segments[i];
		uint64_t skip = address - segment->p_vaddr;
		if (skip < segment->p_filesz)
			return (struct file_range){
				.offset = segment->p_offset + skip,
				.size = MIN(segment->p_filesz - skip, MAX_SECTION_BYTES),
			};
	}
	return (struct file_range){ 0 };
}

uint64_t image_uint(const struct image *image, uint64_t address, size_t size)
{
	struct file_range range = image_range(image, address);
	uint64_t value = 0;
	if (range.size < size || source_read(&image->source, range.offset, &value, size) < size)
		return 0;
	return value;
}

const GElf_Phdr *image_code_segment(const struct image *image, uint64_t address)
{
	for (size_t i = 0; i < image->n_segments; i++) {
		const GElf_Phdr *segment = &image->segments[i];
		if ((segment->p_flags & PF_X) && address - segment->p_vaddr < segment->p_memsz)
			return segment;
	}
	return NULL;
}

static void visit_table(const struct image *image, uint64_t address, uint64_t size, bool has_addend,
			relocation_visitor *visit, void *context)
{
	struct file_range range = image_range(image, address);
	struct cursor cursor;
	cursor_open(&cursor, &image->source, range.offset, MIN(range.size, size));
	size_t entry_size = image->word_size * (has_addend ? 3 : 2);
	for (uint64_t offset = 0;; offset += entry_size) {
		struct reader entry = cursor_at(&cursor, offset, entry_size);
		struct relocation relocation = { .has_addend = has_addend };
		if (image->word_size == 8) {
			relocation.address = reader_uint(&entry, 8);
			relocation.type = reader_uint(&entry, 4);
			relocation.symbol = reader_uint(&entry, 4);
			relocation.addend = has_addend ? reader_uint(&entry, 8) : 0;
		} else {
			relocation.address = reader_uint(&entry, 4);
			relocation.type = reader_uint(&entry, 1);
			relocation.symbol = reader_uint(&entry, 3);
			relocation.addend = has_addend ? reader_uint(&entry, 4) : 0;
		}
		if (entry.failed)
			return;
		visit(context, &relocation);
	}
}

void image_visit_relocations(const struct image *image, relocation_visitor *visit, void *context)
{
	if (image->is_dynamic) {
		const uint64_t *tags = image->dynamic;
		visit_table(image, tags[DT_RELA], tags[DT_RELASZ], true, visit, context);
		visit_table(image, tags[DT_REL], tags[DT_RELSZ], false, visit, context);
		visit_table(image, tags[DT_JMPREL], tags[DT_PLTRELSZ], tags[DT_PLTREL] == DT_RELA,
			    visit, context);
		return;
	}

	/* A static program applies its own, and only a section header says where they are. */
	int n_tables = 0;
	Elf_Scn *section = NULL;
	while (n_tables < MAX_RELOCATION_SECTIONS &&
	       (section = elf_nextscn(image->file->elf, section))) {
		GElf_Shdr header;
		if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_ALLOC) ||
		    (header.sh_type != SHT_RELA && header.sh_type != SHT_REL))
			continue;
		visit_table(image, header.sh_addr, header.sh_size, header.sh_type == SHT_RELA,
			    visit, context);
		n_tables++;
	}
}

struct patch_target {
	uint64_t address;
	uint8_t *bytes;
	size_t size;
	const struct image *image;
};

static void patch(void *context, const struct relocation *relocation)
{
	const struct patch_target *target = context;
	uint64_t offset = relocation->address - target->address;
	const struct image *image = target->image;
	if (relocation->type == image->machine->relative && relocation->has_addend &&
	    offset < target->size && target->size - offset >= image->word_size)
		memcpy(target->bytes + offset, &relocation->addend, image->word_size);
}

void image_relocate(const struct image *image, uint64_t address, uint8_t *bytes, size_t size)
{
	struct patch_target target = { .address = address, .size = size, .image = image };
	target.bytes = bytes;
	if (image->machine)
		image_visit_relocations(image, patch, &target);
}
