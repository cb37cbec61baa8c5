#include "managed/library.h"

#include <string.h>

enum {
	MAX_DYNAMIC_ENTRIES = 256,
	MAX_CHAIN = 256,
	MAX_SYMBOL_BYTES = 128,
};

static void read_dynamic(struct library *library, uint64_t address)
{
	Elf64_Dyn entry;
	for (size_t i = 0;
	     i < MAX_DYNAMIC_ENTRIES &&
	     memory_read(library->memory, address + i * sizeof(entry), &entry, sizeof(entry)) &&
	     entry.d_tag != DT_NULL;
	     i++) {
		/* glibc relocates these, and musl does not. */
		uint64_t value = entry.d_un.d_ptr;
		value += value < library->header ? library->bias : 0;
		if (entry.d_tag == DT_GNU_HASH)
			library->hash_table = value;
		else if (entry.d_tag == DT_SYMTAB)
			library->symbols = value;
		else if (entry.d_tag == DT_STRTAB)
			library->strings = value;
		else if (entry.d_tag == DT_RELA)
			library->relocations.address = value;
		else if (entry.d_tag == DT_JMPREL)
			library->call_relocations.address = value;
		else if (entry.d_tag == DT_RELASZ)
			library->relocations.size = entry.d_un.d_val;
		else if (entry.d_tag == DT_PLTRELSZ)
			library->call_relocations.size = entry.d_un.d_val;
		else if (entry.d_tag == DT_RELACOUNT)
			library->n_relative = entry.d_un.d_val;
		library->is_program |= entry.d_tag == DT_DEBUG;
	}
}

bool library_open(struct memory *memory, uint64_t header, struct library *ret)
{
	Elf64_Ehdr file;
	if (!memory_read(memory, header, &file, sizeof(file)) ||
	    memcmp(file.e_ident, ELFMAG, SELFMAG) != 0 || file.e_ident[EI_CLASS] != ELFCLASS64)
		return false;
	*ret = (struct library){ memory, header, .bias = header };
	uint64_t dynamic = 0;
	for (size_t i = 0; i < file.e_phnum; i++) {
		Elf64_Phdr segment;
		memory_read(memory, header + file.e_phoff + i * sizeof(segment), &segment,
			    sizeof(segment));
		if (segment.p_type == PT_LOAD && !segment.p_offset)
			ret->bias = header - segment.p_vaddr;
		else if (segment.p_type == PT_DYNAMIC)
			dynamic = segment.p_vaddr;
		else if (segment.p_type == PT_TLS)
			ret->thread_locals = segment;
	}
	read_dynamic(ret, ret->bias + dynamic);
	return dynamic && ret->hash_table && ret->symbols && ret->strings;
}

bool library_find_symbol(const struct library *library, const char *name, Elf64_Sym *ret,
			 uint64_t *ret_index)
{
	struct memory *memory = library->memory;
	struct {
		uint32_t n_buckets, first_symbol, n_filter_words, shift;
	} head;
	if (!memory_read(memory, library->hash_table, &head, sizeof(head)) || !head.n_buckets)
		return false;
	uint32_t hash = 5381;
	for (const char *next = name; *next; next++)
		hash = hash * 33 + (uint8_t)*next;
	uint64_t buckets = library->hash_table + sizeof(head) + 8ULL * head.n_filter_words;
	uint64_t chains = buckets + 4ULL * head.n_buckets;
	uint64_t index = memory_uint(memory, buckets + 4ULL * (hash % head.n_buckets), 4);
	for (size_t i = 0; index >= head.first_symbol && i < MAX_CHAIN; i++, index++) {
		uint32_t link = memory_uint(memory, chains + 4 * (index - head.first_symbol), 4);
		Elf64_Sym symbol;
		char found[MAX_SYMBOL_BYTES];
		if ((link | 1) == (hash | 1) &&
		    memory_read(memory, library->symbols + index * sizeof(symbol), &symbol,
				sizeof(symbol)) &&
		    symbol.st_shndx != SHN_UNDEF &&
		    memory_string(memory, library->strings + symbol.st_name, found,
				  sizeof(found)) &&
		    strcmp(found, name) == 0) {
			*ret = symbol;
			*ret_index = index;
			return true;
		}
		if (link & 1)
			break;
	}
	return false;
}

uint64_t library_symbol(const struct library *library, const char *name)
{
	Elf64_Sym symbol;
	uint64_t index;
	return library_find_symbol(library, name, &symbol, &index) ? library->bias + symbol.st_value
								   : 0;
}
