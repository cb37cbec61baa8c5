/* What a child that reads debug files replies. The first byte is the number of addresses. */
#include "debuginfo/source_map.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct source_map storage = { 0 };
	CLEANUP(source_map_release) struct source_map *map = &storage;
	if (!size || source_map_read(map, data + 1, size - 1, data[0]) < 0)
		return 0;

	assert(map->places.n == data[0]);
	ARRAY_FOR_EACH(digest, &map->digests)
		assert(digest->file < map->strings.offsets.n);
	ARRAY_FOR_EACH(place, &map->places) {
		assert(place->position.file < map->strings.offsets.n);
		for (uint32_t id = place->scope; id; id = map->scopes.items[id].parent) {
			assert(map->scopes.items[id].parent < id);
			assert(map->scopes.items[id].name < map->strings.offsets.n);
			assert(map->scopes.items[id].home < map->strings.offsets.n);
			assert(map->scopes.items[id].call.file < map->strings.offsets.n);
		}
	}
	return 0;
}
