#include "unwind/row_cache.h"

#include "base/intern.h"

enum {
	BYTES_PER_SET = 1024 /* of one function, since a long one has many rows */
};

/* Moves @row to the front of @set, over the one at @way. */
static void put_first(struct cached_row *set, size_t way, struct cached_row row)
{
	for (; way > 0; way--)
		set[way] = set[way - 1];
	set[0] = row;
}

bool row_cache_find(struct row_cache *cache, struct tracker *tracker, uint32_t pid,
		    const struct code_region *region, struct cfi_place place, struct rule *ret)
{
	uint64_t key =
		unwind_table_key(region->table, place.function, place.section->section.is_debug);
	uint64_t offset = place.address - place.function;
	struct cached_row *set = cache->sets[(hash_u64(key) + offset / BYTES_PER_SET) % N_ROW_SETS];
	for (size_t way = 0; way < N_ROW_WAYS; way++) {
		if (set[way].key == key && offset >= set[way].start && offset < set[way].end) {
			*ret = set[way].rule;
			put_first(set, way, set[way]);
			return true;
		}
	}

	struct cfi_row found;
	if (!tracker_find_row(tracker, pid, region, place.section, place.address, &found))
		return false;
	*ret = found.rule;
	const struct cached_row row = { key, MAX(found.start, place.function) - place.function,
					MIN(found.end - place.function, UINT32_MAX), found.rule };
	/* It may be more of a row whose start was not known. */
	size_t way = 0;
	while (way < N_ROW_WAYS - 1 && (set[way].key != key || set[way].end != row.end))
		way++;
	put_first(set, way, row);
	return true;
}
