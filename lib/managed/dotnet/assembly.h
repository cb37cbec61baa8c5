/* An assembly in a process's memory: a PE file that holds the metadata of ECMA-335. */
#pragma once

#include "managed/decoder.h"

enum {
	N_METADATA_TABLES = 64
};

struct assembly {
	struct memory *memory;
	uint64_t strings, strings_end;
	uint8_t heap_flags; /* which heaps have wide indices */
	uint32_t n_rows[N_METADATA_TABLES];
	uint64_t tables[N_METADATA_TABLES];
	uint8_t row_bytes[N_METADATA_TABLES];
};

/* @is_mapped if its sections lie at their addresses, and not as they do in the file. */
bool assembly_open(struct memory *memory, uint64_t start, bool is_mapped, struct assembly *ret);

/*
 * Sets the name to "Namespace.Outer.Type.Method", and the file to the assembly's. Both rows count
 * from 1. False unless the method is one of that type's.
 */
bool assembly_name_method(const struct assembly *assembly, uint32_t type, uint32_t method,
			  struct found_frame *ret);
