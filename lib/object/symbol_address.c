#include "object/symbol_address.h"

#include <limits.h>

#include "base/reader.h"

/* Of the numbers of symbols. */
struct span {
	uint64_t first, end;
};

#define ALL_SYMBOLS ((struct span){ 0, UINT64_MAX })

static uint64_t search_table(Elf *elf, const char *table_name, const char *name, struct span span)
{
	GElf_Shdr header, strings;
	Elf_Data *table = object_section(elf, table_name, &header);
	if (!table || !gelf_getshdr(elf_getscn(elf, header.sh_link), &strings) ||
	    strings.sh_size > MAX_SECTION_BYTES || (strings.sh_flags & SHF_COMPRESSED))
		return 0;
	GElf_Sym symbol;
	for (uint64_t i = span.first;
	     i < MIN(span.end, INT_MAX) && gelf_getsym(table, (int)i, &symbol); i++)
		if (symbol.st_shndx != SHN_UNDEF &&
		    strcmp(elf_strptr(elf, header.sh_link, symbol.st_name) ?: "", name) == 0)
			return symbol.st_value;
	return 0;
}

/* The exports that share a bucket with @name, or all if there is no sound table of hashes. */
static struct span find_bucket(const struct object_file *file, const char *name)
{
	GElf_Shdr header;
	Elf_Data *data = object_section(file->elf, ".gnu.hash", &header);
	struct reader table = reader_over(data ? data->d_buf : NULL, data ? data->d_size : 0);
	uint64_t n_buckets = reader_uint(&table, 4), first_hashed = reader_uint(&table, 4);
	uint64_t filter_words = reader_uint(&table, 4);
	if (!n_buckets)
		return ALL_SYMBOLS;
	uint64_t buckets = 16 + filter_words * gelf_fsize(file->elf, ELF_T_ADDR, 1, EV_CURRENT);
	reader_seek(&table, buckets + elf_gnu_hash(name) % n_buckets * 4);
	uint64_t first = reader_uint(&table, 4), end = first;
	if (first) {
		/* The lowest bit of a hash ends its bucket. */
		reader_seek(&table, buckets + (n_buckets + first - first_hashed) * 4);
		for (end++; !(reader_uint(&table, 4) & 1) && !table.failed;)
			end++;
	}
	return table.failed ? ALL_SYMBOLS : (struct span){ first, end };
}

uint64_t object_exported_address(const struct object_file *file, const char *name)
{
	return search_table(file->elf, ".dynsym", name, find_bucket(file, name));
}

uint64_t object_symbol_address(const struct object_file *file, const char *name)
{
	return object_exported_address(file, name) ?:
	       search_table(file->elf, ".symtab", name, ALL_SYMBOLS) ?:
	       search_table(file->debug_elf, ".symtab", name, ALL_SYMBOLS);
}
