#include "object/object_file.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "base/intern.h"
#include "object/image.h"

enum {
	MAX_SECTIONS = 16384,
	MAX_PROGRAM_HEADERS = 1024,
	MAX_SECTION_NAMES_BYTES = 1 * MIB,
	MAX_NOTE_BYTES = 4096,
};

bool object_header_is_sane(const void *bytes, size_t size)
{
	union {
		Elf32_Ehdr narrow;
		Elf64_Ehdr wide;
	} header;
	if (size < sizeof(header))
		return false;
	memcpy(&header, bytes, sizeof(header));
	const unsigned char *ident = header.wide.e_ident;
	if (memcmp(ident, ELFMAG, SELFMAG) != 0 || ident[EI_DATA] != ELFDATA2LSB)
		return false;

	bool wide = ident[EI_CLASS] == ELFCLASS64;
	size_t n_sections = wide ? header.wide.e_shnum : header.narrow.e_shnum;
	size_t n_segments = wide ? header.wide.e_phnum : header.narrow.e_phnum;
	bool has_sections = wide ? header.wide.e_shoff : header.narrow.e_shoff;
	/* A count of 0 means that the real one, which may be in the billions, is elsewhere. */
	return n_sections <= MAX_SECTIONS && n_segments <= MAX_PROGRAM_HEADERS &&
	       (n_sections || !has_sections);
}

void build_id_to_text(const uint8_t *bytes, size_t size, char text[BUILD_ID_TEXT_SIZE])
{
	text[0] = '\0';
	for (size_t i = 0; size <= BUILD_ID_TEXT_SIZE / 2 && i < size; i++)
		snprintf(text + 2 * i, 3, "%02x", bytes[i]);
}

static void read_build_id_note(struct object_file *file, uint64_t offset, uint64_t size,
			       uint64_t alignment)
{
	uint8_t bytes[MAX_NOTE_BYTES];
	struct byte_source source = { .fd = file->fd };
	struct reader notes =
		reader_over(bytes, source_read(&source, offset, bytes, MIN(size, sizeof(bytes))));
	alignment = alignment == 8 ? 8 : 4;

	while (reader_left(&notes) && !file->build_id[0]) {
		uint32_t name_size = reader_uint(&notes, 4);
		uint32_t id_size = reader_uint(&notes, 4);
		uint32_t type = reader_uint(&notes, 4);
		const char *name = reader_bytes(&notes, name_size);
		reader_seek(&notes, roundup(notes.position, alignment));
		const uint8_t *id = reader_bytes(&notes, id_size);
		if (!notes.failed && type == NT_GNU_BUILD_ID && name_size == sizeof(ELF_NOTE_GNU) &&
		    memcmp(name, ELF_NOTE_GNU, name_size) == 0)
			build_id_to_text(id, id_size, file->build_id);
		reader_seek(&notes, roundup(notes.position, alignment));
	}
}

/* The section comes first: a debug file's program headers may describe the original's layout. */
static void read_build_id(struct object_file *file)
{
	GElf_Shdr section;
	if (object_find_section(file->elf, ".note.gnu.build-id", &section))
		read_build_id_note(file, section.sh_offset, section.sh_size, section.sh_addralign);

	GElf_Phdr segment;
	for (int i = 0; !file->build_id[0] && gelf_getphdr(file->elf, i, &segment); i++)
		if (segment.p_type == PT_NOTE)
			read_build_id_note(file, segment.p_offset, segment.p_filesz,
					   segment.p_align);
}

/* A rebuild can keep every symbol and move every line, so only the very same inode will do. */
static void set_identity(struct object_file *file, const struct stat *status)
{
	uint64_t state[] = {
		status->st_ino,		 status->st_size,	 status->st_mtim.tv_sec,
		status->st_mtim.tv_nsec, status->st_ctim.tv_sec, status->st_ctim.tv_nsec,
	};
	if (file->build_id[0])
		memcpy(file->identity, file->build_id, sizeof(file->identity));
	else
		snprintf(file->identity, sizeof(file->identity), "stamp-%016" PRIx64,
			 hash_record(state, sizeof(state)));
}

int object_file_open(int fd, const char *path, struct object_file **ret)
{
	struct stat status;
	if (fstat(fd, &status) < 0)
		return -errno;
	Elf64_Ehdr start;
	ssize_t n = S_ISREG(status.st_mode) ? pread(fd, &start, sizeof(start), 0) : 0;
	if (n < 0)
		return -errno;
	if (!object_header_is_sane(&start, n))
		return -ENOEXEC;

	CLEANUP(object_file_close) struct object_file *file = malloc(sizeof(*file));
	if (!file)
		return -ENOMEM;
	*file = (struct object_file){
		.fd = fd, .size = status.st_size, .debug_fd = -1, .path = strdup(path)
	};
	if (!file->path)
		return -ENOMEM;

	elf_version(EV_CURRENT);
	file->elf = elf_begin(fd, ELF_C_READ, NULL);
	if (!file->elf || !gelf_getehdr(file->elf, &file->header))
		return -ENOEXEC;
	/* What dwz moves out of debug files is of type ET_REL, and is never opened here. */
	if (file->header.e_type != ET_EXEC && file->header.e_type != ET_DYN)
		return -ENOEXEC;
	read_build_id(file);
	set_identity(file, &status);
	*ret = TAKE(file);
	return 0;
}

void object_file_close(struct object_file *file)
{
	if (!file)
		return;
	elf_end(file->debug_elf);
	close_cleanup(&file->debug_fd);
	elf_end(file->elf);
	free(file->path);
	free(file);
}

const char *object_section_name(Elf *elf, const GElf_Shdr *header)
{
	size_t index;
	GElf_Shdr names;
	if (elf_getshdrstrndx(elf, &index) < 0 || !gelf_getshdr(elf_getscn(elf, index), &names) ||
	    names.sh_size > MAX_SECTION_NAMES_BYTES || (names.sh_flags & SHF_COMPRESSED))
		return "";
	return elf_strptr(elf, index, header->sh_name) ?: "";
}

Elf_Scn *object_find_section(Elf *elf, const char *name, GElf_Shdr *ret_header)
{
	for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;
		if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS ||
		    strcmp(object_section_name(elf, &header), name) != 0)
			continue;
		if (ret_header)
			*ret_header = header;
		return section;
	}
	return NULL;
}

Elf_Data *object_section(Elf *elf, const char *name, GElf_Shdr *ret_header)
{
	GElf_Shdr header;
	Elf_Scn *section = object_find_section(elf, name, &header);
	if (!section || header.sh_size > MAX_SECTION_BYTES)
		return NULL;

	GElf_Chdr compression;
	if ((header.sh_flags & SHF_COMPRESSED) &&
	    (!gelf_getchdr(section, &compression) || compression.ch_size > MAX_SECTION_BYTES ||
	     elf_compress(section, 0, 0) < 0 || !gelf_getshdr(section, &header)))
		return NULL;

	Elf_Data *data = elf_getdata(section, NULL);
	if (!data || !data->d_buf)
		return NULL;
	if (ret_header)
		*ret_header = header;
	return data;
}
