/* A container engine's file, as each of the formats. */
#include "proc/container_names.h"

#include <assert.h>
#include <string.h>

/* As in the seeds. */
#define ID "0000000000000000000000000000000000000000000000000000000000000007"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	for (enum engine_format format = 0; format < N_ENGINE_FORMATS; format++) {
		struct container_names names;
		if (!container_names_parse(format, ID, (const char *)data, size, &names))
			continue;
		assert(container_names_are_valid(&names) && !strpbrk(names.name, "/\n\033 "));
		assert(!*names.pod ||
		       (format != ENGINE_PODMAN && format != ENGINE_ROOTLESS_DOCKER));
	}
	return 0;
}
