/*
 * Any registers and stacks, over real code: the files that make-seeds leaves in $FUZZ_CODE. The
 * first byte chooses the machine.
 */
#include <fcntl.h>

#include "snapshots.h"

static struct scene scenes[3];

int LLVMFuzzerInitialize(UNUSED int *argc, UNUSED char ***argv)
{
	static const char *const names[ARRAY_SIZE(scenes)][MAX_SCENE_FILES] = {
		{ "static-64", "assembly", "go", "bare-64" },
		{ "static-32", "bare-32", "assembly" },
		{ "static-arm64", "bare-arm64" },
	};
	static uint64_t busy_tag;
	struct unwinder *unwinder = unwinder_new(&busy_tag);
	CLEANUP(close) int directory = open(getenv("FUZZ_CODE") ?: ".", O_PATH | O_CLOEXEC);
	for (size_t i = 0; i < ARRAY_SIZE(scenes); i++) {
		scenes[i].unwinder = unwinder;
		for (size_t j = 0; j < MAX_SCENE_FILES && names[i][j]; j++) {
			if (scene_add(&scenes[i],
				      openat(directory, names[i][j], O_RDONLY | O_CLOEXEC)) < 0) {
				fprintf(stderr, "cannot load $FUZZ_CODE/%s\n", names[i][j]);
				exit(EXIT_FAILURE);
			}
		}
	}
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct reader recipe = reader_over(data, size);
	scene_unwind(&scenes[reader_uint(&recipe, 1) % 4 % ARRAY_SIZE(scenes)], &recipe);
	return 0;
}
