/*
 * The functions of one ELF file, by sorted index. Addresses are in the file's own ELF address
 * space. Immutable once loaded.
 */
#pragma once

#include "object/object_file.h"
#include "symbol/name_store.h"

struct symbol {
	uint64_t start;
	uint64_t end;
	/* Mangled, with no version; "name@plt" for a stub. Borrowed from the table or @storage. */
	const char *name;
	/*
	 * NULL unless a function from another source file has this name too. Then the name of its
	 * own, or "" if it is not private to that. Borrowed from the table.
	 */
	const char *source;
	uint64_t alike_start,
		alike_end;	       /* addresses that get this same answer, even if it is none */
	char storage[MAX_SYMBOL_SIZE]; /* a large table keeps its names compressed */
};

struct symtab;

/* A file with no symbols gives an empty table. The result does not refer to @file. */
int symtab_load(const struct object_file *file, struct symtab **ret);
void symtab_free(struct symtab *table);
DEFINE_CLEANUP(struct symtab *, symtab_free)

size_t symtab_bytes(const struct symtab *table);

/* False unless a symbol's own extent holds @address: a neighbour's name would be a wrong frame. */
bool symtab_find(const struct symtab *table, uint64_t address, struct symbol *ret);
