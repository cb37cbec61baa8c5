/*
 * What the sources of names share while they fill a symtab. Each appends entries and then settles
 * them, which sorts the table and keeps the best entry at each address.
 */
#pragma once

#include "object/image.h"
#include "symbol/elf/namesakes.h"
#include "symbol/symtab.h"

/* Functions beyond this many go unnamed. */
enum {
	MAX_SYMBOLS = 2 << 20
};

/* Reasons to prefer another name for the same address, the weightiest first. */
enum symbol_penalty {
	PENALTY_UNSIZED = 1 << 24, /* until it is resolved, the size is that left in the section */
	PENALTY_UNTYPED = 1 << 23,
	PENALTY_PARTIAL_TABLE = 1 << 22, /* unsized, in a table that omits some functions */
	PENALTY_OLD_VERSION = 1 << 21,
	PENALTY_UNDERSCORE = 1 << 18, /* times their number, up to 7 */
	PENALTY_LOCAL = 1 << 17,
	PENALTY_WEAK = 1 << 16,
	/* Below these comes the name's length. A PLT stub has no penalty. */
};

struct symtab_entry {
	uint32_t start; /* from the table's base */
	uint32_t size;
	uint32_t name; /* in the name store */
	uint32_t penalty;
};

struct symtab {
	uint64_t base;
	ARRAY(struct symtab_entry) entries;
	size_t n_settled;
	struct name_store names;
	struct namesakes namesakes;
};

/* Appends an entry, unless it is out of range or the table is full. Returns 0 or -ENOMEM. */
int symtab_add(struct symtab *table, uint64_t start, uint64_t size, const char *name,
	       uint32_t penalty);

/* The settled entry that starts at exactly @address, or NULL. */
const struct symtab_entry *symtab_entry_at(const struct symtab *table, uint64_t address);

/* Sorts by the member at @key_offset. Returns 0 or -ENOMEM. */
int symtab_sort(struct symtab_entry *entries, size_t n, size_t key_offset);
int symtab_settle(struct symtab *table);

/* The sources. Each returns 0 or -ENOMEM, and adds nothing from a table that makes no sense. */
int symtab_add_dynamic(struct symtab *table, const struct image *image);
int symtab_add_static(struct symtab *table, const struct image *image, Elf *elf,
		      const struct byte_source *bytes);
int symtab_add_minidebuginfo(struct symtab *table, const struct image *image);
int symtab_add_plt(struct symtab *table, const struct image *image);

/* Gives each unsized entry the extent that is certain, or drops it. Returns 0 or -ENOMEM. */
int symtab_resolve_unsized(struct symtab *table, const struct image *image);
