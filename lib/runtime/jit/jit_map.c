/*
 * Entries come in no order and overlap, so they are hashed by their start, in buckets that are at
 * least their size. Whatever holds an address then starts in its bucket, or the one before.
 */
#include "runtime/jit/jit_map.h"

#include "base/intern.h"

enum {
	MIN_SHIFT = 9,
	SHIFT_STEP = 3,
	MAX_CHAIN = 1024,
	MAX_COVERING = 256,
	MAX_OVERLAPS = 64,
};

int jit_batch_add(struct jit_batch *batch, struct jit_entry entry, const char *name, size_t length)
{
	length = strnlen(name, MIN(length, MAX_JIT_NAME_SIZE - 1));
	if (!entry.size || entry.start + entry.size < entry.start || (!length && !entry.is_move))
		return 0;
	entry.name = batch->names.n;
	if (ARRAY_RESERVE(&batch->names, length + 1) < 0 || ARRAY_PUSH(&batch->entries, entry) < 0)
		return -ENOMEM;
	*(char *)mempcpy(batch->names.items + entry.name, name, length) = '\0';
	batch->names.n += length + 1;
	return 0;
}

void jit_batch_release(struct jit_batch *batch)
{
	ARRAY_RELEASE(&batch->entries);
	ARRAY_RELEASE(&batch->names);
}

void jit_map_release(struct jit_map *map)
{
	jit_batch_release(&map->all);
	free(map->buckets);
	*map = (struct jit_map){ 0 };
}

/* The arrays' spare room is never touched, so it takes no memory. */
size_t jit_map_bytes(const struct jit_map *map)
{
	return map->all.entries.n * sizeof(struct jit_entry) + map->all.names.n +
	       map->n_buckets * sizeof(*map->buckets);
}

static uint32_t *find_bucket(const struct jit_map *map, unsigned shift, uint64_t number)
{
	return &map->buckets[hash_u64(number << MIN_SHIFT | shift) & (map->n_buckets - 1)];
}

static void link_entry(struct jit_map *map, size_t index)
{
	struct jit_entry *entry = &map->all.entries.items[index];
	unsigned shift = MIN_SHIFT;
	while (entry->size > 1ULL << shift)
		shift += SHIFT_STEP;
	uint32_t *bucket = find_bucket(map, shift, entry->start >> shift);
	entry->older = *bucket;
	*bucket = index + 1;
	map->shifts |= 1ULL << shift;
}

static int add_entry(struct jit_map *map, const struct jit_entry *entry, const char *name)
{
	size_t n = map->all.entries.n;
	if (n >= map->n_buckets) {
		size_t n_buckets = MAX(2 * n, 256);
		uint32_t *buckets = calloc(n_buckets, sizeof(*buckets));
		if (!buckets)
			return -ENOMEM;
		free(map->buckets);
		map->buckets = buckets;
		map->n_buckets = n_buckets;
		for (size_t i = 0; i < n; i++)
			link_entry(map, i);
	}
	struct jit_entry plain = *entry;
	plain.is_move = false;
	plain.note = 0;
	int err = jit_batch_add(&map->all, plain, name, MAX_JIT_NAME_SIZE);
	if (map->all.entries.n > n)
		link_entry(map, n);
	return err;
}

static int compare_starts(const void *a, const void *b, void *entries)
{
	return COMPARE(((const struct jit_entry *)entries)[*(const uint32_t *)a].start,
		       ((const struct jit_entry *)entries)[*(const uint32_t *)b].start);
}

/* These must go first, or dropping what replaced them would bring them back. */
static int mark_replaced(struct jit_entry *entries, size_t n, bool *is_replaced)
{
	CLEANUP(free) uint32_t *order = calloc(n, sizeof(*order));
	if (!order)
		return -ENOMEM;
	for (size_t i = 0; i < n; i++)
		order[i] = i;
	qsort_r(order, n, sizeof(*order), compare_starts, entries);
	for (size_t i = 0; i < n; i++) {
		const struct jit_entry *entry = &entries[order[i]];
		for (size_t j = i + 1; j < MIN(n, i + MAX_OVERLAPS) &&
				       entries[order[j]].start - entry->start < entry->size;
		     j++) {
			is_replaced[MIN(order[i], order[j])] = true;
			entries[MAX(order[i], order[j])].is_successor = true;
		}
	}
	return 0;
}

static size_t entry_bytes(const struct jit_map *map, const struct jit_entry *entry)
{
	return sizeof(*entry) + strlen(jit_map_name(map, entry)) + 1 + 2 * sizeof(*map->buckets);
}

int jit_map_shrink(struct jit_map *map, size_t wanted_bytes)
{
	struct jit_entry *entries = map->all.entries.items;
	size_t n = map->all.entries.n, bytes = 0;
	if (!n)
		return 0;
	CLEANUP(free) bool *goes = calloc(n, sizeof(*goes));
	if (!goes || mark_replaced(entries, n, goes) < 0)
		return -ENOMEM;
	struct jit_map smaller = { .has_dropped = map->has_dropped };
	for (int are_used = 1; are_used >= 0; are_used--) {
		for (size_t i = n; i-- > 0;) {
			if (goes[i] || entries[i].is_used != are_used)
				continue;
			bytes += entry_bytes(map, &entries[i]);
			goes[i] = bytes > wanted_bytes;
			smaller.has_dropped |= goes[i];
		}
	}
	int err = 0;
	for (size_t i = 0; !err && i < n; i++)
		err = goes[i] ? 0
			      : add_entry(&smaller, &entries[i], jit_map_name(map, &entries[i]));
	jit_map_release(map);
	*map = smaller;
	return err;
}

int jit_map_append(struct jit_map *map, const struct jit_batch *batch, size_t max_bytes)
{
	ARRAY_FOR_EACH(entry, &batch->entries) {
		char moved_name[MAX_JIT_NAME_SIZE] = "";
		const struct jit_entry *moved =
			entry->is_move ? jit_map_find(map, entry->note, entry->latest_ns) : NULL;
		if (moved)
			snprintf(moved_name, sizeof(moved_name), "%s", jit_map_name(map, moved));
		int err = add_entry(map, entry,
				    entry->is_move ? moved_name : batch->names.items + entry->name);
		if (!err && jit_map_bytes(map) > max_bytes)
			err = jit_map_shrink(map, max_bytes / 2);
		if (err < 0)
			return err;
	}
	return 0;
}

static int compare_newest_first(const void *a, const void *b)
{
	return COMPARE(*(const uint32_t *)b, *(const uint32_t *)a);
}

/* Of each bucket it takes the entries that hold @address, back to the first from before @time_ns.
 */
static size_t find_covering(const struct jit_map *map, uint64_t address, int64_t time_ns,
			    uint32_t found[MAX_COVERING])
{
	size_t n = 0;
	for (uint64_t shifts = map->shifts; shifts; shifts &= shifts - 1) {
		unsigned shift = __builtin_ctzll(shifts);
		for (unsigned back = 0; back < 2; back++) {
			uint32_t link = *find_bucket(map, shift, (address >> shift) - back);
			for (size_t length = 0; link; length++) {
				const struct jit_entry *entry = &map->all.entries.items[link - 1];
				/* What lies further back may be the truth. */
				if (length == MAX_CHAIN || n == MAX_COVERING)
					return 0;
				bool covers = address - entry->start < entry->size;
				if (covers)
					found[n++] = link - 1;
				link = covers && entry->latest_ns <= time_ns ? 0 : entry->older;
			}
		}
	}
	qsort(found, n, sizeof(*found), compare_newest_first);
	return n;
}

struct jit_entry *jit_map_find(struct jit_map *map, uint64_t address, int64_t time_ns)
{
	uint32_t covering[MAX_COVERING];
	size_t n = find_covering(map, address, time_ns, covering);
	struct jit_entry *best = NULL;
	bool is_doubtful = false;
	for (size_t i = 0; i < n && !(best && best->latest_ns <= time_ns); i++) {
		struct jit_entry *entry = &map->all.entries.items[covering[i]];
		bool best_is_later = best && best->earliest_ns > time_ns &&
				     best->earliest_ns > entry->earliest_ns;
		is_doubtful = best && !best_is_later &&
			      (is_doubtful ||
			       strcmp(jit_map_name(map, best), jit_map_name(map, entry)) != 0);
		best = entry;
	}
	if (!best || is_doubtful || (best->is_successor && best->latest_ns > time_ns) ||
	    (best->earliest_ns > time_ns && best->earliest_ns == best->latest_ns))
		return NULL;
	best->is_used = true;
	return best;
}
