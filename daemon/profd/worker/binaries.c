#include "profd/worker/binaries.h"

#include "base/clock.h"

#define COMFORTABLE_BYTES (32 * MIB)
#define IDLE_WHEN_COMFORTABLE_NS (30 * NS_PER_MINUTE)
#define IDLE_WHEN_LARGE_NS (2 * NS_PER_MINUTE)
#define IDLE_WHEN_FULL_NS (1 * NS_PER_S)

enum {
	MAX_UNMAPPED = 512 /* kept in case they are run again */
};

struct binary *binaries_get(struct binaries *binaries, const char *identity, uint64_t size,
			    uid_t owner, const char *path)
{
	char *text;
	int length = asprintf(&text, "%s %lu %u %s", identity, size, owner, path);
	if (length < 0)
		return NULL;
	CLEANUP(free) char *key = text;
	struct binary *binary;
	HASH_FIND(hh, binaries->by_key, key, length, binary);
	if (!binary) {
		binary = calloc(1, sizeof(*binary));
		if (binary)
			HASH_ADD_KEYPTR(hh, binaries->by_key, key, length, binary);
		if (!binary || !binary->hh.tbl) {
			free(binary);
			return NULL;
		}
		binary->path = key + length - strlen(path);
		binary->key = TAKE(key);
		snprintf(binary->identity, sizeof(binary->identity), "%s", identity);
	}
	binary->n_files++;
	return binary;
}

static uint64_t tables_bytes(const struct unwind_table *table, const struct symtab *symbols)
{
	return unwind_table_bytes(table) + symtab_bytes(symbols);
}

static void unload(struct binaries *binaries, struct binary *binary)
{
	unwinder_forget(binaries->unwinder, binary->table);
	unwind_table_free(TAKE(binary->table));
	symtab_free(TAKE(binary->symbols));
	binary->state = BINARY_UNLOADED;
}

/* Goes from the oldest, and counts the bytes afresh. */
static void evict(struct binaries *binaries, int64_t idle_since_ns, uint64_t wanted_bytes)
{
	size_t n_unmapped = 0;
	uint64_t kept_bytes = 0;
	struct binary *binary, *next;
	HASH_ITER(hh, binaries->by_key, binary, next)
		n_unmapped += !binary->n_files;
	HASH_ITER(hh, binaries->by_key, binary, next) {
		uint64_t bytes = binary->table ? tables_bytes(binary->table, binary->symbols) : 0;
		bool is_surplus = !binary->n_files && n_unmapped > MAX_UNMAPPED;
		if (bytes && (is_surplus || (binary->used_ns < idle_since_ns &&
					     binaries->bytes > wanted_bytes))) {
			unload(binaries, binary);
			binaries->bytes -= MIN(bytes, binaries->bytes);
		} else {
			kept_bytes += bytes;
		}
		if (!binary->n_files && binary->state == BINARY_UNLOADED) {
			HASH_DEL(binaries->by_key, binary);
			free(binary->key);
			free(binary);
			n_unmapped--;
		}
	}
	binaries->bytes = kept_bytes;
}

int binaries_install(struct binaries *binaries, struct binary *binary, struct unwind_table *table,
		     struct symtab *symbols, int64_t now_ns)
{
	uint64_t bytes = tables_bytes(table, symbols);
	if (bytes <= binaries->max_bytes && binaries->bytes + bytes > binaries->max_bytes)
		evict(binaries, now_ns - IDLE_WHEN_FULL_NS, binaries->max_bytes - bytes);
	if (binaries->bytes + bytes > binaries->max_bytes) {
		unwind_table_free(table);
		symtab_free(symbols);
		return -ENOSPC;
	}
	binary->table = table;
	binary->symbols = symbols;
	binary->state = BINARY_LOADED;
	binary->used_ns = now_ns;
	binaries->bytes += bytes;
	return 0;
}

void binaries_expire(struct binaries *binaries, int64_t now_ns)
{
	if (binaries->bytes > binaries->max_bytes)
		evict(binaries, now_ns - IDLE_WHEN_FULL_NS, binaries->max_bytes);
	else if (binaries->bytes > COMFORTABLE_BYTES)
		evict(binaries, now_ns - IDLE_WHEN_LARGE_NS, COMFORTABLE_BYTES);
	else
		evict(binaries, now_ns - IDLE_WHEN_COMFORTABLE_NS, 0);
}
