/* The kernel's functions, by sorted index. Not thread-safe. */
#pragma once

#include "base/macro.h"

struct kernel_symbol {
	const char *name;   /* both are borrowed until the table next changes */
	const char *module; /* "" for the kernel proper, "bpf" for a BPF program */
};

struct kernel_symbols;

/* An empty table, to hold added code until kallsyms has been read. NULL if memory has run out. */
struct kernel_symbols *kernel_symbols_new(void);

/* Reads the text of /proc/kallsyms from @fd. -EPERM if its addresses are hidden. */
int kernel_symbols_load(int fd, struct kernel_symbols **ret);
void kernel_symbols_free(struct kernel_symbols *symbols);
DEFINE_CLEANUP(struct kernel_symbols *, kernel_symbols_free)

bool kernel_symbols_find(const struct kernel_symbols *symbols, uint64_t address,
			 struct kernel_symbol *ret);

/* Whether @address is in the kernel proper, whose names never change. */
bool kernel_symbols_in_core(const struct kernel_symbols *symbols, uint64_t address);

/*
 * Code that came or went after the load, such as a BPF program. Its samples may be named after it
 * has gone, so added code keeps its name until other code takes its place, or for one inheritance.
 */
int kernel_symbols_add(struct kernel_symbols *symbols, uint64_t start, uint32_t size,
		       const char *name);
void kernel_symbols_remove(struct kernel_symbols *symbols, uint64_t start);

/*
 * Copies the code that was added to @old, over any program listed there: additions are in step with
 * the samples, while kallsyms is of another moment and gives no sizes.
 */
int kernel_symbols_inherit(struct kernel_symbols *symbols, const struct kernel_symbols *old);
