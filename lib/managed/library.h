/* The symbols that a loaded ELF file exports, from the loader's own tables in memory. */
#pragma once

#include <elf.h>

#include "managed/memory.h"

struct relocation_table {
	uint64_t address, size;
};

struct library {
	struct memory *memory;
	uint64_t header, bias;
	uint64_t hash_table, symbols, strings;
	struct relocation_table relocations, call_relocations;
	uint64_t n_relative;	  /* of the first of those, which name no symbol */
	Elf64_Phdr thread_locals; /* zeros if it has none */
	bool is_program;
};

/* False unless a 64-bit file with a GNU hash table is loaded at @header. */
bool library_open(struct memory *memory, uint64_t header, struct library *ret);

/* Its address in the process, or 0. */
uint64_t library_symbol(const struct library *library, const char *name);

/* Returns whether it defines @name, with the entry in its table and that entry's index. */
bool library_find_symbol(const struct library *library, const char *name, Elf64_Sym *ret,
			 uint64_t *ret_index);
