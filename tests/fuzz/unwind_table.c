/* Any ELF file's unwind tables and code, walked in every mode. Its last bytes make the snapshots.
 */
#include "memory_file.h"
#include "snapshots.h"

enum {
	N_SNAPSHOTS = 4,
	RECIPE_BYTES = 160,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* It lives on from file to file, as the daemon's does. */
	static struct unwinder *unwinder;
	static uint64_t busy_tag;
	unwinder = unwinder ?: unwinder_new(&busy_tag);

	struct scene scene = { .unwinder = unwinder };
	CLEANUP(close) int fd = memory_file(data, size);
	if (scene_add(&scene, fd) != 0)
		return 0;
	scene.tables[0]->tag = 1;
	for (size_t i = 1; i <= N_SNAPSHOTS && i * RECIPE_BYTES <= size; i++) {
		struct reader recipe =
			reader_over(data + size - i * RECIPE_BYTES, i * RECIPE_BYTES);
		scene_unwind(&scene, &recipe);
		assert(busy_tag == 0);
	}
	unwinder_forget(unwinder, scene.tables[0]);
	unwind_table_free(scene.tables[0]);
	return 0;
}
