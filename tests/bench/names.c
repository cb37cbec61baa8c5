/* names FILE...: what it costs to index each file's symbols, and to read its DWARF. */
#include <fcntl.h>
#include <malloc.h>

#include "base/clock.h"
#include "debuginfo/source_map.h"
#include "symbol/elf/symtab_build.h"
#include "symbol/kernel.h"

enum {
	N_ADDRESSES = 20000,
	N_LIBDW_ADDRESSES = 500,
};

static double cpu_ms(void)
{
	return (double)clock_ns(CLOCK_PROCESS_CPUTIME_ID) / NS_PER_MS;
}

static int open_here(void *context UNUSED, const char *path)
{
	return open(path, O_RDONLY | O_CLOEXEC);
}

/* The way that libdw offers: one search for each address, timed on a part of them. */
static double libdw_ms(Dwarf *dwarf, struct address_list addresses)
{
	double start_ms = cpu_ms();
	size_t n = MIN(addresses.n, N_LIBDW_ADDRESSES);
	for (size_t i = 0; i < n; i++) {
		uint64_t address = addresses.items[addresses.n / 2 - n / 2 + i];
		Dwarf_Die unit;
		CLEANUP(free) Dwarf_Die *scopes = NULL;
		if (dwarf_addrdie(dwarf, address, &unit) && dwarf_getsrc_die(&unit, address))
			dwarf_getscopes(&unit, address, &scopes);
	}
	return (cpu_ms() - start_ms) * addresses.n / n;
}

static void measure_dwarf(const struct object_file *file, struct address_list addresses)
{
	double start_ms = cpu_ms();
	Dwarf *dwarf = dwarf_begin(file->debug_elf ? file->debug_fd : file->fd, DWARF_C_READ);
	double open_ms = cpu_ms() - start_ms;
	CLEANUP(source_map_release) struct source_map *map = &(struct source_map){ 0 };
	if (dwarf && source_map_fill(map, dwarf, file->path, addresses) == 0) {
		double map_ms = cpu_ms() - start_ms - open_ms;
		printf("  DWARF: opened in %.0f ms, %zu addresses in %.0f ms (libdw's calls: %.0f ms)\n",
		       open_ms, addresses.n, map_ms, libdw_ms(dwarf, addresses));
	}
	dwarf_end(dwarf);
}

static int measure_object(int fd, const char *path)
{
	double start_ms = cpu_ms();
	CLEANUP(object_file_close) struct object_file *file = NULL;
	CLEANUP(symtab_free) struct symtab *table = NULL;
	int err = object_file_open(fd, path, &file);
	if (err < 0)
		return err;
	object_file_find_debug(file, open_here, NULL);
	err = symtab_load(file, &table);
	if (err < 0 || !table->entries.n)
		return err ?: -ENODATA;
	double load_ms = cpu_ms() - start_ms;

	static uint64_t addresses[N_ADDRESSES];
	size_t n = 0;
	for (size_t i = 0; i < N_ADDRESSES; i++) {
		size_t place = i * table->entries.n, rest = place % N_ADDRESSES;
		const struct symtab_entry *entry = &table->entries.items[place / N_ADDRESSES];
		addresses[n] = table->base + entry->start + entry->size * rest / N_ADDRESSES;
		n += !n || addresses[n] > addresses[n - 1];
	}
	start_ms = cpu_ms();
	struct symbol symbol;
	for (size_t i = 0; i < n; i++)
		symtab_find(table, addresses[i], &symbol);
	printf("%s: %zu functions, %llu KiB, indexed in %.0f ms, %.2f us a lookup\n",
	       basename(path), table->entries.n, symtab_bytes(table) / KIB, load_ms,
	       (cpu_ms() - start_ms) * 1000 / n);
	measure_dwarf(file, (struct address_list){ addresses, n });
	return 0;
}

static int measure_kernel(int fd)
{
	double start_ms = cpu_ms();
	CLEANUP(kernel_symbols_free) struct kernel_symbols *symbols = NULL;
	struct mallinfo2 before = mallinfo2();
	int err = kernel_symbols_load(fd, &symbols);
	struct mallinfo2 after = mallinfo2();
	if (!err)
		printf("kallsyms: %llu KiB, indexed in %.0f ms\n",
		       (after.uordblks + after.hblkhd - before.uordblks - before.hblkhd) / KIB,
		       cpu_ms() - start_ms);
	return err;
}

int main(int argc, char **argv)
{
	if (argc < 2) {
		fputs("usage: names FILE...   (ELF files, or /proc/kallsyms)\n", stderr);
		return EXIT_FAILURE;
	}
	for (int i = 1; i < argc; i++) {
		CLEANUP(close) int fd = open_here(NULL, argv[i]);
		int err = -errno;
		if (fd >= 0)
			err = strcmp(basename(argv[i]), "kallsyms") == 0
				      ? measure_kernel(fd)
				      : measure_object(fd, argv[i]);
		if (err < 0) {
			fprintf(stderr, "%s: %s\n", argv[i], strerror(-err));
			return EXIT_FAILURE;
		}
	}
	return EXIT_SUCCESS;
}
