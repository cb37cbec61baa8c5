/* The symbols that a loaded ELF file exports, from the loader's own tables in memory. */
#pragma once

#include "managed/memory.h"

struct library {
	struct memory *memory;
	uint64_t header, bias;
	uint64_t hash_table, symbols, strings;
};

/* False unless a 64-bit file with a GNU hash table is loaded at @header. */
bool library_open(struct memory *memory, uint64_t header, struct library *ret);

/* Its address in the process, or 0. */
uint64_t library_symbol(const struct library *library, const char *name);
