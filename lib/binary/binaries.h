/*
 * The tables of ELF files, by path, owner and contents: the same library in a hundred containers is
 * loaded once, and a compiler that is run again and again stays loaded between its runs.
 */
#pragma once

#include "binary/load.h"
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
	struct binary_runtimes runtimes;
	bool is_copied; /* its files are not held open, so it keeps their instructions */
	bool is_spare;	/* loaded in case its file goes, and no sample has needed it yet */
	int code_fd;	/* or -1 */
	uint64_t code_bytes;
	bool may_borrow; /* its files can lend their instructions, so the copy need not stay */
	int64_t loaded_ns;
	unsigned n_files;
	int64_t used_ns;
	struct wait_list waiting;
	UT_hash_handle hh;
};

/* Zeroed but for the first two fields, it is empty. */
struct binaries {
	struct unwinder *unwinder;
	uint64_t max_bytes;
	struct binary *by_key;
	uint64_t bytes;
	uint64_t spare_bytes;	 /* of those */
	uint64_t code_bytes;	 /* likewise */
	uint64_t reserved_bytes; /* besides those: what the owner holds within the same limit */
	size_t n_code_fds;
	bool has_dropped_copy;
};

/* How much of what no sample has needed is kept for longer than a few seconds. */
#define KEPT_SPARE_BYTES (4 * MIB)

/* Counts one more file. The owner is part of the key, so that no one can forge another's names. */
struct binary *binaries_get(struct binaries *binaries, const struct opened_file *file,
			    const char *path);

/* Whether @bytes more fit. For a sample, they may take the place of code, and of what is idle. */
bool binaries_make_room(struct binaries *binaries, uint64_t bytes, bool is_for_sample,
			int64_t now_ns);

/* Takes what @loaded holds. -ENOSPC if there is no room for its tables. */
int binaries_install(struct binaries *binaries, struct binary *binary, struct loaded_file *loaded,
		     int64_t now_ns);

/* Unloads what has been idle, the sooner the more is loaded. Returns whether a copy of a mapped
 * file went. */
bool binaries_expire(struct binaries *binaries, int64_t now_ns);
