/* A perf map and a jitdump, each read in two parts into a small map. */
#include "runtime/jit/jit_file.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	for (enum jit_format format = 0; format < N_JIT_FORMATS; format++) {
		struct jit_place place = { 0 };
		struct jit_map map = { 0 };
		for (int part = 1; part <= 2; part++) {
			struct jit_reading reading = { format, { -1, data, size }, size * part / 2,
						       part,   part + 1,	   0 };
			struct jit_batch batch = { 0 };
			assert(jit_place_holds(&place, &reading));
			jit_file_read(&place, &reading, &batch);
			assert(place.offset <= reading.size);
			jit_map_append(&map, &batch, 4 * KIB);
			assert(jit_map_bytes(&map) <= 4 * KIB);
			ARRAY_FOR_EACH(entry, &batch.entries) {
				const struct jit_entry *found =
					jit_map_find(&map, entry->start, part + 1);
				assert(!found || (entry->start - found->start < found->size &&
						  *jit_map_name(&map, found)));
			}
			jit_batch_release(&batch);
		}
		jit_map_release(&map);
	}
	return 0;
}
