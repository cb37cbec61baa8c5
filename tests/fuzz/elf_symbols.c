/* An ELF file's headers, debug link and symbols. Seed it with small programs and libraries. */
#include <assert.h>

#include "memory_file.h"
#include "symbol/elf/symtab_build.h"

static int open_nothing(void *context UNUSED, const char *path)
{
	assert(path[0] == '/');
	return -ENOENT;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(close) int fd = memory_file(data, size);
	CLEANUP(object_file_close) struct object_file *file = NULL;
	CLEANUP(symtab_free) struct symtab *table = NULL;
	if (object_file_open(fd, "/usr/bin/input", &file) < 0)
		return 0;
	object_file_find_debug(file, open_nothing, NULL);
	object_section(file->elf, ".debug_frame", NULL);
	if (symtab_load(file, &table) < 0)
		return 0;

	ARRAY_FOR_EACH(entry, &table->entries) {
		uint64_t address = table->base + entry->start + entry->size / 2;
		struct symbol symbol;
		if (symtab_find(table, address, &symbol))
			assert(address - symbol.start < symbol.end - symbol.start &&
			       strlen(symbol.name) - 1 < MAX_SYMBOL_SIZE - 1);
	}
	return 0;
}
