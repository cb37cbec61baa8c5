/*
 * Go's pclntab, which even a stripped Go program keeps: each function's range, name and stack
 * pointer offsets. Addresses are in the file's own ELF address space. Immutable once loaded.
 */
#pragma once

#include "object/object_file.h"

enum {
	MAX_GO_NAME_LENGTH = 2047 /* a longer name is cut */
};

enum go_function_flag {
	GO_WRITES_SP = 1 << 1, /* switches stacks, so the offsets may not hold */
};

struct go_function {
	uint64_t start;
	uint64_t end;
	const char *name; /* borrowed from the table */
	uint32_t flags;	  /* enum go_function_flag */
	uint32_t sp_table;
};

struct go_table;

/* -ENOENT if @file holds no Go code. The result does not refer to @file. */
int go_table_load(const struct object_file *file, struct go_table **ret);
void go_table_free(struct go_table *table);
DEFINE_CLEANUP(struct go_table *, go_table_free)

size_t go_table_bytes(const struct go_table *table);
bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *ret);

/* The function at @index, in order of address. False past the last. */
bool go_table_get(const struct go_table *table, size_t index, struct go_function *ret);

/* How far the stack pointer lies below the return address at @address, or a negative errno. */
int go_table_sp_offset(const struct go_table *table, const struct go_function *function,
		       uint64_t address);
