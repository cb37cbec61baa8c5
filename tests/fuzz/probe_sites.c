/* The search for a function or a USDT probe in an ELF file. */
#include "object/probe_sites.h"

#include <assert.h>

#include "memory_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct probe_target targets[] = { { .name = "probed" },
						       { .provider = "shop", .name = "sale" } };
	CLEANUP(close) int fd = memory_file(data, size);
	for (size_t i = 0; i < ARRAY_SIZE(targets); i++) {
		struct probe_sites sites;
		if (probe_sites_find(fd, &targets[i], &sites) == 0)
			assert(sites.n - 1 < MAX_PROBE_SITES &&
			       sites.items[sites.n - 1].file_offset);
	}
	return 0;
}
