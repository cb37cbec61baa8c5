#include "object/probe_sites.h"

#include <gelf.h>
#include <string.h>

#include "object/machine.h"

enum {
	NT_STAPSDT = 3
};

struct search {
	Elf *elf;
	const struct probe_target *target;
	struct probe_sites *sites;
	bool saw_indirect;
};

/* 0 if no segment with @flag holds @address. */
static uint64_t file_offset_of(Elf *elf, uint64_t address, uint32_t flag)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && segment.p_flags & flag &&
		    address - segment.p_vaddr < segment.p_filesz)
			return address - segment.p_vaddr + segment.p_offset;
	return 0;
}

static int add_site(struct search *search, uint64_t address, uint64_t semaphore)
{
	struct probe_sites *sites = search->sites;
	struct probe_site site = {
		.file_offset = file_offset_of(search->elf, address, PF_X),
		.semaphore_offset = semaphore ? file_offset_of(search->elf, semaphore, PF_W) : 0,
	};
	for (uint32_t i = 0; i < sites->n; i++)
		if (sites->items[i].file_offset == site.file_offset)
			return 0;
	if (!site.file_offset)
		return 0;
	if (sites->n == MAX_PROBE_SITES)
		return -E2BIG;
	sites->items[sites->n++] = site;
	return 0;
}

/* With any version, and with the suffix of a compiler's clone, but not that of a part. */
static bool names_function(const char *symbol, const struct probe_target *target)
{
	size_t length = strlen(target->name);
	if (strstr(symbol, ".cold") || strstr(symbol, ".part."))
		return strcmp(symbol, target->name) == 0;
	if (strncmp(symbol, target->name, length) == 0 && strchr("@.", symbol[length]))
		return true;
	return target->is_alias && target->is_alias(symbol, target->name);
}

static int search_symbols(struct search *search, Elf_Data *data, size_t names_section)
{
	GElf_Sym symbol;
	int err = 0;
	for (int i = 0; !err && gelf_getsym(data, i, &symbol); i++) {
		int type = GELF_ST_TYPE(symbol.st_info);
		if ((type != STT_FUNC && type != STT_GNU_IFUNC) || symbol.st_shndx == SHN_UNDEF)
			continue;
		const char *name = elf_strptr(search->elf, names_section, symbol.st_name);
		if (!name || !names_function(name, search->target))
			continue;
		search->saw_indirect |= type == STT_GNU_IFUNC;
		err = add_site(search, symbol.st_value, 0);
	}
	return err;
}

/* A note holds three addresses (the probe, a base and the semaphore), then the provider and name.
 */
static int search_note(struct search *search, const char *note, size_t size)
{
	size_t word = gelf_getclass(search->elf) == ELFCLASS32 ? 4 : 8, offset = 3 * word;
	const char *const wanted[] = { search->target->provider, search->target->name };
	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
		size_t wanted_size = strlen(wanted[i]) + 1;
		if (offset + wanted_size > size ||
		    memcmp(note + offset, wanted[i], wanted_size) != 0)
			return 0;
		offset += wanted_size;
	}
	uint64_t address = 0, semaphore = 0;
	memcpy(&address, note, word);
	memcpy(&semaphore, note + 2 * word, word);
	return add_site(search, address, semaphore);
}

static int search_notes(struct search *search, Elf_Data *data)
{
	static const char owner[] = "stapsdt";
	const char *bytes = data->d_buf;
	GElf_Nhdr note;
	int err = 0;
	for (size_t next = 0, name, body;
	     !err && (next = gelf_getnote(data, next, &note, &name, &body));)
		if (note.n_type == NT_STAPSDT && note.n_namesz == sizeof(owner) &&
		    memcmp(bytes + name, owner, sizeof(owner)) == 0)
			err = search_note(search, bytes + body, note.n_descsz);
	return err;
}

static int search_sections(struct search *search)
{
	GElf_Ehdr header;
	if (!gelf_getehdr(search->elf, &header) || !MACHINE_PART(elf_machine, header.e_machine) ||
	    (header.e_type != ET_EXEC && header.e_type != ET_DYN))
		return -ENOEXEC;
	bool wants_notes = search->target->provider;
	int err = 0;
	for (Elf_Scn *section = NULL; !err && (section = elf_nextscn(search->elf, section));) {
		GElf_Shdr about;
		if (!gelf_getshdr(section, &about) ||
		    (wants_notes ? about.sh_type != SHT_NOTE
				 : about.sh_type != SHT_SYMTAB && about.sh_type != SHT_DYNSYM))
			continue;
		Elf_Data *data = elf_getdata(section, NULL);
		if (data && data->d_buf)
			err = wants_notes ? search_notes(search, data)
					  : search_symbols(search, data, about.sh_link);
	}
	return err;
}

int probe_sites_find(int fd, const struct probe_target *target, struct probe_sites *ret)
{
	elf_version(EV_CURRENT);
	struct probe_sites sites = { 0 };
	struct search search = { elf_begin(fd, ELF_C_READ, NULL), target, &sites, false };
	int err = search_sections(&search);
	elf_end(search.elf);
	if (err < 0)
		return err;
	if (search.saw_indirect)
		return -ENOTSUP;
	if (!sites.n)
		return -ENOENT;
	*ret = sites;
	return 0;
}
