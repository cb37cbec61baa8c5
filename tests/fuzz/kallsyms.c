/* The text of /proc/kallsyms, and then programs that come and go at the addresses in it. */
#include <assert.h>
#include <string.h>

#include "memory_file.h"
#include "symbol/kernel.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(close) int fd = memory_file(data, size);
	CLEANUP(kernel_symbols_free) struct kernel_symbols *symbols = NULL;
	CLEANUP(free) char *text = strndup((const char *)data, size);
	if (!text || kernel_symbols_load(fd, &symbols) < 0)
		return 0;

	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		size_t length = strlen(line);
		uint64_t address = strtoull(line, NULL, 16) + length / 8;
		struct kernel_symbol symbol;
		if (kernel_symbols_find(symbols, address, &symbol))
			assert(symbol.name[0] && strlen(symbol.module) <= size + strlen("bpf"));
		if (length % 2)
			kernel_symbols_remove(symbols, address);
		else if (kernel_symbols_add(symbols, address, length, "bpf_prog") == 0)
			assert(kernel_symbols_find(symbols, address + length - 1, &symbol));
	}
	return 0;
}
