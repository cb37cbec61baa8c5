/* The walk over an ELF file's DWARF. Whatever it finds must pass the check of its reader. */
#include <assert.h>

#include "debuginfo/source_map.h"
#include "memory_file.h"

enum {
	N_ADDRESSES = 512
};

DEFINE_CLEANUP(Dwarf *, dwarf_end)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(close) int fd = memory_file(data, size);
	CLEANUP(dwarf_end) Dwarf *dwarf = dwarf_begin(fd, DWARF_C_READ);
	if (!dwarf)
		return 0;
	uint64_t addresses[N_ADDRESSES];
	for (size_t i = 0; i < N_ADDRESSES; i++)
		addresses[i] = 5 * i;
	struct source_map maps[2] = { 0 };
	CLEANUP(source_map_release) struct source_map *found = &maps[0];
	CLEANUP(source_map_release) struct source_map *copy = &maps[1];
	if (source_map_fill(found, dwarf, "/none/input",
			    (struct address_list){ addresses, N_ADDRESSES }) < 0)
		return 0;

	CLEANUP(free) char *reply = NULL;
	size_t length;
	FILE *out = open_memstream(&reply, &length);
	int err = source_map_write(found, out);
	fclose(out);
	err = err ?: source_map_read(copy, reply, length, N_ADDRESSES);
	assert(err == 0);
	return 0;
}
