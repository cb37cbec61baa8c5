/*
 * The tables of ELF files, by their contents: the same library in a hundred containers is loaded
 * once, and a compiler that is run again and again stays loaded between its runs.
 */
#pragma once

#include "profd/link.h"
#include "runtime/runtime.h"
#include "symbol/symtab.h"
#include "unwind/unwinder.h"

enum binary_state {
	BINARY_UNLOADED,
	BINARY_LOADING,
	BINARY_LOADED,
};

struct binary {
	char *key;
	const char *path; /* within the key */
	char identity[BUILD_ID_TEXT_SIZE];
	enum binary_state state;
	struct unwind_table *table;
	struct symtab *symbols;
	struct interpreter interpreter;
	unsigned n_files;
	int64_t used_ns;
	UT_hash_handle hh;
};

/* Zeroed but for the first two fields, it is empty. */
struct binaries {
	struct unwinder *unwinder;
	uint64_t max_bytes;
	struct binary *by_key;
	uint64_t bytes;
};

/* Counts one more file. The owner is part of the key, so that no one can forge another's names. */
struct binary *binaries_get(struct binaries *binaries, const char *identity, uint64_t size,
			    uid_t owner, const char *path);

/* Takes both tables. -ENOSPC if there is no room for them even after evicting idle ones. */
int binaries_install(struct binaries *binaries, struct binary *binary, struct unwind_table *table,
		     struct symtab *symbols, int64_t now_ns);

/* Unloads what has been idle, the sooner the more is loaded. */
void binaries_expire(struct binaries *binaries, int64_t now_ns);
