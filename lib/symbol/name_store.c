#include "symbol/name_store.h"

#include <zstd.h>

enum {
	BLOCK_SIZE = 32 * KIB,
	N_PLAIN_BLOCKS = 2 * MIB / BLOCK_SIZE, /* enough for a C++ compiler */
	MAX_BLOCKS = 256 * MIB / BLOCK_SIZE,
	MAX_STORE_BYTES = 48 * MIB,
	COMPRESSION_LEVEL = 1,
};

/* A block that cannot be compressed stays as it is. */
static void compress_last_block(struct name_store *store)
{
	struct name_block *block = &store->blocks.items[store->blocks.n - 1];
	if (!store->compressor && !(store->compressor = ZSTD_createCCtx()))
		return;
	char packed[BLOCK_SIZE];
	size_t size = ZSTD_compressCCtx(store->compressor, packed, sizeof(packed), block->bytes,
					store->n_used, COMPRESSION_LEVEL);
	void *copy = ZSTD_isError(size) ? NULL : malloc(size);
	if (!copy)
		return;
	free(block->bytes);
	*block =
		(struct name_block){ .bytes = memcpy(copy, packed, size), .compressed_size = size };
	store->n_bytes -= BLOCK_SIZE - size;
}

static int start_block(struct name_store *store)
{
	if (store->blocks.n == MAX_BLOCKS || store->n_bytes > MAX_STORE_BYTES)
		return -E2BIG;
	CLEANUP(free) void *bytes = malloc(BLOCK_SIZE);
	if (!bytes || ARRAY_RESERVE(&store->blocks, 1) < 0)
		return -ENOMEM;
	if (store->blocks.n > N_PLAIN_BLOCKS)
		compress_last_block(store);
	store->blocks.items[store->blocks.n++] = (struct name_block){ .bytes = TAKE(bytes) };
	store->n_bytes += BLOCK_SIZE;
	store->n_used = 0;
	return 0;
}

int name_store_add(struct name_store *store, const char *name, size_t length)
{
	length = MIN(length, MAX_SYMBOL_SIZE - 1);
	if (!store->blocks.n || store->n_used + length >= BLOCK_SIZE) {
		int err = start_block(store);
		if (err < 0)
			return err;
	}
	size_t last = store->blocks.n - 1, id = last * BLOCK_SIZE + store->n_used;
	char *copy = (char *)store->blocks.items[last].bytes + store->n_used;
	memcpy(copy, name, length);
	copy[length] = '\0';
	store->n_used += length + 1;
	return (int)id;
}

void name_store_finish(struct name_store *store)
{
	ZSTD_freeCCtx(TAKE(store->compressor));
	if (!store->blocks.n)
		return;
	ARRAY_TRIM(&store->blocks);
	size_t size = BLOCK_SIZE;
	array_trim(&store->blocks.items[store->blocks.n - 1].bytes, &size, store->n_used, 1);
	store->n_bytes -= BLOCK_SIZE - size;
}

const char *name_store_get(const struct name_store *store, uint32_t id,
			   char storage[MAX_SYMBOL_SIZE])
{
	const struct name_block *block = &store->blocks.items[id / BLOCK_SIZE];
	if (!block->compressed_size)
		return (const char *)block->bytes + id % BLOCK_SIZE;

	char text[BLOCK_SIZE];
	if (ZSTD_isError(ZSTD_decompress(text, sizeof(text), block->bytes, block->compressed_size)))
		return NULL;
	const char *name = text + id % BLOCK_SIZE;
	return memcpy(storage, name, strlen(name) + 1);
}

size_t name_store_bytes(const struct name_store *store)
{
	return store->n_bytes + ARRAY_BYTES(&store->blocks);
}

void name_store_release(struct name_store *store)
{
	ZSTD_freeCCtx(store->compressor);
	ARRAY_FOR_EACH(block, &store->blocks)
		free(block->bytes);
	ARRAY_RELEASE(&store->blocks);
	*store = (struct name_store){ 0 };
}
