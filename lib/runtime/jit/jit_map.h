/*
 * The names of one process's compiled code over time. A compiler reuses addresses, so every entry
 * is kept, with the bounds of the moment when it was written.
 */
#pragma once

#include "base/array.h"

enum {
	MAX_JIT_NAME_SIZE = 1024
};

struct jit_entry {
	uint64_t start;
	uint32_t size;
	uint32_t name; /* an offset into the names */
	int64_t earliest_ns, latest_ns;
	uint32_t older; /* in its bucket: an index + 1, or 0 */
	bool is_used;
	bool is_successor; /* of one that has been dropped, so it says nothing of earlier times */
	bool is_move;	   /* in a batch only: its name is that of the address in @note */
	uint64_t note;	   /* the caller's */
};

/* Entries in the order of their writing, as a reader made them. Zeroed, it is empty. */
struct jit_batch {
	ARRAY(struct jit_entry) entries;
	ARRAY(char) names;
};

/* An entry that cannot be code is left out. Returns 0 or -ENOMEM. */
int jit_batch_add(struct jit_batch *batch, struct jit_entry entry, const char *name, size_t length);
void jit_batch_release(struct jit_batch *batch);

/* Zeroed, it is empty. */
struct jit_map {
	struct jit_batch all;
	uint32_t *buckets;
	size_t n_buckets;
	uint64_t shifts; /* a bit for each size of bucket in use */
	bool has_dropped;
};

void jit_map_release(struct jit_map *map);
size_t jit_map_bytes(const struct jit_map *map);

/* Past @max_bytes, replaced entries go, and then the oldest of those not yet asked for. */
int jit_map_append(struct jit_map *map, const struct jit_batch *batch, size_t max_bytes);

/* Drops entries in that way, down to @wanted_bytes. */
int jit_map_shrink(struct jit_map *map, size_t wanted_bytes);

/*
 * What held @address at @time_ns, or NULL if nothing did or either of two may have. Where nothing
 * had, a later entry of uncertain time counts, for some maps are written only on request or at
 * exit. Borrowed until the next append.
 */
struct jit_entry *jit_map_find(struct jit_map *map, uint64_t address, int64_t time_ns);

static inline const char *jit_map_name(const struct jit_map *map, const struct jit_entry *entry)
{
	return map->all.names.items + entry->name;
}
