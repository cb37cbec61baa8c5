#include "object/symbol_address.h"

#include <string.h>

static uint64_t search_table(Elf *elf, const char *table_name, const char *name)
{
	GElf_Shdr header, strings;
	Elf_Data *table = object_section(elf, table_name, &header);
	if (!table || !gelf_getshdr(elf_getscn(elf, header.sh_link), &strings) ||
	    strings.sh_size > MAX_SECTION_BYTES || (strings.sh_flags & SHF_COMPRESSED))
		return 0;
	GElf_Sym symbol;
	for (int i = 0; gelf_getsym(table, i, &symbol); i++)
		if (symbol.st_shndx != SHN_UNDEF &&
		    strcmp(elf_strptr(elf, header.sh_link, symbol.st_name) ?: "", name) == 0)
			return symbol.st_value;
	return 0;
}

uint64_t object_exported_address(const struct object_file *file, const char *name)
{
	return search_table(file->elf, ".dynsym", name);
}

uint64_t object_symbol_address(const struct object_file *file, const char *name)
{
	return search_table(file->elf, ".dynsym", name) ?:
	       search_table(file->elf, ".symtab", name) ?:
	       search_table(file->debug_elf, ".symtab", name);
}
