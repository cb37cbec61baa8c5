/* Go's pclntab. The input becomes the only segment of an ELF file, as a real one is too large. */
#include "object/go_table.h"

#include <assert.h>
#include <string.h>

#include "debuginfo/go/scopes.h"
#include "memory_file.h"

enum {
	FIRST_ADDRESS = 0x1000,
	N_ADDRESSES = 256,
};

/* The map must be one that profctl accepts from its child. */
static void map_lines(const struct object_file *file)
{
	uint64_t addresses[N_ADDRESSES];
	for (size_t i = 0; i < N_ADDRESSES; i++)
		addresses[i] = FIRST_ADDRESS + i;
	CLEANUP(source_map_release) struct source_map *map = &(struct source_map){ 0 };
	if (source_map_fill_go(map, file, (struct address_list){ addresses, N_ADDRESSES }) < 0)
		return;

	CLEANUP(free) char *bytes = NULL;
	size_t size;
	FILE *out = open_memstream(&bytes, &size);
	if (!out || source_map_write(map, out) < 0 || fclose(out))
		abort();
	CLEANUP(source_map_release) struct source_map *copy = &(struct source_map){ 0 };
	assert(source_map_read(copy, bytes, size, N_ADDRESSES) == 0);
	ARRAY_FOR_EACH(place, &map->places)
		assert(!place->scope == !place->position.line);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct {
		Elf64_Ehdr file;
		Elf64_Phdr segment;
	} headers = {
		.file = { .e_ident = { ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB,
				       EV_CURRENT },
			  .e_type = ET_EXEC,
			  .e_machine = EM_X86_64,
			  .e_phoff = sizeof(Elf64_Ehdr),
			  .e_phentsize = sizeof(Elf64_Phdr),
			  .e_phnum = 1 },
		.segment = { .p_type = PT_LOAD,
			     .p_flags = PF_R | PF_W | PF_X,
			     .p_offset = sizeof(headers),
			     .p_vaddr = FIRST_ADDRESS,
			     .p_filesz = size,
			     .p_memsz = UINT32_MAX },
	};
	CLEANUP(close) int fd = memory_file((const uint8_t *)&headers, sizeof(headers));
	CLEANUP(object_file_close) struct object_file *file = NULL;
	if (pwrite(fd, data, size, sizeof(headers)) < 0 || object_file_open(fd, "input", &file) < 0)
		abort();
	map_lines(file);
	CLEANUP(go_table_free) struct go_table *table = NULL;
	if (go_table_load(file, &table) < 0)
		return 0;

	struct go_function function, found;
	for (size_t i = 0; go_table_get(table, i, &function); i++) {
		if (function.start == function.end)
			continue;
		assert(go_table_find(table, function.end - 1, &found));
		assert(strcmp(found.name, function.name) == 0);
		go_table_sp_offset(table, &function, function.end - 1);
	}
	return 0;
}
