/*
 * The inlined calls and the source line at each of a set of addresses, from DWARF or from Go's own
 * table. One pass over each unit that holds any of them answers for all. libdw makes no promise
 * about hostile files, so this is for a process that may crash.
 */
#pragma once

#include <elfutils/libdw.h>

#include "base/intern.h"
#include "debuginfo/dwarf_lines.h"

enum {
	MAX_SCOPE_DEPTH = 512
};

/* Strings are ids in the map's table, where 0 is the empty string. */
struct source_position {
	uint32_t file;
	uint32_t line; /* 0 if unknown, as is the next */
	uint32_t column;
};

/* A function, or an inlined call within one. Scope 0 stands for none. */
struct source_scope {
	uint32_t parent; /* an earlier scope, or 0 for a function */
	uint32_t name;	 /* demangled */
	uint32_t home;	 /* the file that defines it, with no directory */
	struct source_position call;
};

struct source_place {
	uint32_t scope; /* the innermost */
	struct source_position position;
};

/* What a unit says that a file held when it was compiled. */
struct source_digest {
	uint32_t file;
	uint8_t md5[MD5_SIZE];
};

/* Of the file that the DWARF was read from, as its finder tells. */
struct source_build {
	int64_t time_ns;	 /* by when it had been built; 0 if its times say nothing */
	uint64_t is_in_own_root; /* it lies in the process's own root directory, and not in ours */
};

/* A zeroed map is empty. */
struct source_map {
	struct string_table strings;
	ARRAY(struct source_scope) scopes;
	ARRAY(struct source_place) places; /* one for each address */
	INTERNED(struct source_digest) digests;
	struct source_build build;
};

/* Whether @place is in the file that defines its function. A macro or #line can put it elsewhere.
 */
static inline bool source_map_is_at_home(const struct source_map *map, struct source_place place)
{
	return place.position.file &&
	       strcmp(basename(string_table_get(&map->strings, place.position.file)),
		      string_table_get(&map->strings, map->scopes.items[place.scope].home)) == 0;
}

/* Distinct and rising, in the file's own ELF address space. */
struct address_list {
	const uint64_t *items;
	size_t n;
};

/* Gives @map a place for each of @n addresses, with no scope if it is new. 0 or -ENOMEM. */
int source_map_prepare(struct source_map *map, size_t n);

/*
 * Fills the places of @map that have no scope yet; it may be empty. @path is the real path of
 * @dwarf's file. What makes no sense is left out. Returns 0 or -ENOMEM.
 */
int source_map_fill(struct source_map *map, Dwarf *dwarf, const char *path,
		    struct address_list addresses);
void source_map_release(struct source_map *map);
DEFINE_CLEANUP(struct source_map *, source_map_release)

/* For passing a map to another process. Returns 0 or -EIO. */
int source_map_write(const struct source_map *map, FILE *out);

/* Fills the empty @map, and checks every id in it. Returns 0, -EBADMSG or -ENOMEM. */
int source_map_read(struct source_map *map, const void *bytes, size_t size, size_t n_addresses);

/* The index of the first of @addresses at or above @address, or their number. */
size_t address_list_seek(struct address_list addresses, uint64_t address);
