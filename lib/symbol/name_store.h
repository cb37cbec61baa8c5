/*
 * The names of one symbol table. Those of a large program run to tens of megabytes, of which a
 * profile needs a few, so all but the first are kept in compressed blocks. A zeroed store is empty.
 */
#pragma once

#include "base/array.h"

enum {
	MAX_SYMBOL_SIZE = 4096 /* with its NUL; a longer name is cut */
};

struct name_block {
	void *bytes;
	uint32_t compressed_size; /* 0 if the block is plain text */
};

struct name_store {
	ARRAY(struct name_block) blocks;
	size_t n_used; /* bytes of the last block, which is always plain */
	size_t n_bytes;
	struct ZSTD_CCtx_s *compressor;
};

/* Returns the name's id, -E2BIG once the store is full, or -ENOMEM. */
int name_store_add(struct name_store *store, const char *name, size_t length);

/* Frees what only adding needs. No name may be added after this. */
void name_store_finish(struct name_store *store);

/* Borrowed from @store or @storage. NULL if memory has run out. */
const char *name_store_get(const struct name_store *store, uint32_t id,
			   char storage[MAX_SYMBOL_SIZE]);

size_t name_store_bytes(const struct name_store *store);
void name_store_release(struct name_store *store);
