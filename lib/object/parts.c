#include "object/parts.h"

#include <sys/mman.h>
#include <sys/stat.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
	SMALL_BYTES = 1 * MIB,
	MAX_GAP_BYTES = 4 * KIB, /* one read is quicker than two */
	MAX_NOTE_BYTES = 4 * KIB,
	BUFFER_BYTES = 64 * KIB,
};

DEFINE_CLEANUP(Elf *, elf_end)

static struct file_range clip(struct file_range range, uint64_t file_size)
{
	range.offset = MIN(range.offset, file_size);
	range.size = MIN(MIN(range.size, MAX_SECTION_BYTES), file_size - range.offset);
	return range;
}

static int add_range(file_ranges *ranges, struct file_range range, uint64_t file_size)
{
	range = clip(range, file_size);
	return range.size ? ARRAY_PUSH(ranges, range) : 0;
}

static int compare_ranges(const void *left, const void *right)
{
	const struct file_range *a = left, *b = right;
	return COMPARE(a->offset, b->offset);
}

static void merge_ranges(file_ranges *ranges)
{
	if (!ranges->n)
		return;
	ARRAY_SORT(ranges, compare_ranges);
	struct file_range *last = ranges->items;
	ARRAY_FOR_EACH(next, ranges) {
		if (next->offset > last->offset + last->size + MAX_GAP_BYTES)
			*++last = *next;
		else
			last->size = MAX(last->size, next->offset + next->size - last->offset);
	}
	ranges->n = last + 1 - ranges->items;
}

enum {
	N_HEADER_RANGES = 3
};

/* libelf goes by the class for an entry's size, and the wider one covers both. */
static void list_headers(const GElf_Ehdr *header, struct file_range ranges[N_HEADER_RANGES])
{
	ranges[0] = (struct file_range){ 0, sizeof(Elf64_Ehdr) };
	ranges[1] = (struct file_range){ header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr) };
	ranges[2] = (struct file_range){ header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr) };
}

static bool is_table(Elf *elf, const GElf_Shdr *section, bool has_tables_in_data)
{
	const char *name = object_section_name(elf, section);
	if (section->sh_type == SHT_NOBITS)
		return false;
	if (section->sh_type != SHT_PROGBITS || strcmp(name, ".eh_frame") == 0 ||
	    strcmp(name, ".debug_frame") == 0 || strcmp(name, ".gnu_debugdata") == 0 ||
	    strcmp(name, ".gnu_debuglink") == 0)
		return true;
	return (section->sh_flags & SHF_ALLOC) &&
	       (section->sh_size <= SMALL_BYTES ||
		(has_tables_in_data && !(section->sh_flags & SHF_EXECINSTR)));
}

int object_list_parts(const struct object_file *file, struct object_parts *parts)
{
	int err = 0;
	struct file_range headers[N_HEADER_RANGES];
	list_headers(&file->header, headers);
	for (size_t i = 0; !err && i < N_HEADER_RANGES; i++)
		err = add_range(&parts->tables, headers[i], file->size);

	/* Go's functions, and what CPython says of itself, may be in any section of data. */
	bool has_tables_in_data = object_find_section(file->elf, ".noptrdata", NULL) ||
				  object_find_section(file->elf, ".PyRuntime", NULL);
	GElf_Shdr section;
	for (Elf_Scn *next = NULL; !err && (next = elf_nextscn(file->elf, next));)
		if (gelf_getshdr(next, &section) &&
		    is_table(file->elf, &section, has_tables_in_data))
			err = add_range(&parts->tables,
					(struct file_range){ section.sh_offset, section.sh_size },
					file->size);

	bool has_sections = object_find_section(file->elf, ".text", NULL) ||
			    object_find_section(file->elf, ".symtab", NULL);
	GElf_Phdr segment;
	for (int i = 0; !err && gelf_getphdr(file->elf, i, &segment); i++) {
		struct file_range range = { segment.p_offset, segment.p_filesz };
		if (!has_sections || range.size <= SMALL_BYTES)
			err = add_range(&parts->tables, range, file->size);
		else if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X))
			err = add_range(&parts->code, range, file->size);
	}
	merge_ranges(&parts->tables);
	merge_ranges(&parts->code);
	return err;
}

void object_parts_cleanup(struct object_parts *parts)
{
	ARRAY_RELEASE(&parts->tables);
	ARRAY_RELEASE(&parts->code);
}

uint64_t file_ranges_size(const file_ranges *ranges)
{
	uint64_t size = 0;
	ARRAY_FOR_EACH(range, ranges)
		size += range->size;
	return size;
}

static size_t read_piece(struct object_place source, struct file_range range,
			 uint8_t buffer[BUFFER_BYTES])
{
	return source_read(&(struct byte_source){ .fd = source.fd }, source.start + range.offset,
			   buffer, MIN(range.size, BUFFER_BYTES));
}

int object_copy_range(struct object_place source, struct file_range range, int copy_fd)
{
	uint8_t buffer[BUFFER_BYTES];
	for (size_t n; range.size; range.offset += n, range.size -= n) {
		n = read_piece(source, range, buffer);
		if (!n)
			return -EIO;
		if (pwrite(copy_fd, buffer, n, (off_t)range.offset) != (ssize_t)n)
			return -ENOMEM;
	}
	return 0;
}

/* These hold the sections' names and the build ID. */
static int copy_names_and_notes(struct object_place source, Elf *elf, uint64_t size, int copy_fd)
{
	int err = 0;
	size_t names_index;
	GElf_Shdr section;
	if (elf_getshdrstrndx(elf, &names_index) == 0 &&
	    gelf_getshdr(elf_getscn(elf, names_index), &section) && section.sh_size <= SMALL_BYTES)
		err = object_copy_range(
			source,
			clip((struct file_range){ section.sh_offset, section.sh_size }, size),
			copy_fd);
	GElf_Phdr segment;
	for (int i = 0; !err && gelf_getphdr(elf, i, &segment); i++) {
		struct file_range note = { segment.p_offset,
					   MIN(segment.p_filesz, MAX_NOTE_BYTES) };
		if (segment.p_type == PT_NOTE)
			err = object_copy_range(source, clip(note, size), copy_fd);
	}
	if (!err && object_find_section(elf, ".note.gnu.build-id", &section)) {
		struct file_range note = { section.sh_offset,
					   MIN(section.sh_size, MAX_NOTE_BYTES) };
		err = object_copy_range(source, clip(note, size), copy_fd);
	}
	return err;
}

int object_copy_headers(struct object_place source)
{
	struct stat status;
	union {
		Elf32_Ehdr narrow;
		Elf64_Ehdr wide;
	} start;
	ssize_t n = pread(source.fd, &start, sizeof(start), (off_t)source.start);
	if (n < 0 || fstat(source.fd, &status) < 0)
		return -errno;
	if (!object_header_is_sane(&start, n) || (uint64_t)status.st_size <= source.start)
		return -ENOEXEC;
	GElf_Ehdr header = start.wide;
	if (header.e_ident[EI_CLASS] != ELFCLASS64)
		header = (GElf_Ehdr){ .e_phoff = start.narrow.e_phoff,
				      .e_phnum = start.narrow.e_phnum,
				      .e_shoff = start.narrow.e_shoff,
				      .e_shnum = start.narrow.e_shnum };

	uint64_t size = status.st_size - source.start;
	CLEANUP(close) int fd = memfd_create("profd-copy", MFD_CLOEXEC);
	int err = fd < 0 || ftruncate(fd, (off_t)size) < 0 ? -errno : 0;
	struct file_range headers[N_HEADER_RANGES];
	list_headers(&header, headers);
	for (size_t i = 0; !err && i < N_HEADER_RANGES; i++)
		err = object_copy_range(source, clip(headers[i], size), fd);
	if (err < 0)
		return err;
	elf_version(EV_CURRENT);
	CLEANUP(elf_end) Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	return !elf ? -ENOEXEC : copy_names_and_notes(source, elf, size, fd) ?: TAKE_FD(fd);
}

uint64_t object_hash_tables(struct object_place source, const struct object_parts *parts)
{
	uint8_t buffer[BUFFER_BYTES];
	uint64_t hash = 0, budget = MAX_SECTION_BYTES;
	ARRAY_FOR_EACH(table, &parts->tables) {
		struct file_range range = { table->offset, MIN(table->size, budget) };
		budget -= range.size;
		for (size_t n; (n = read_piece(source, range, buffer));
		     range.offset += n, range.size -= n)
			hash = XXH3_64bits_withSeed(buffer, n, hash);
	}
	return hash;
}
