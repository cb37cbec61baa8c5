/*
 * Runs a DWARF line program. libdw sorts the rows of all sequences together, which mixes those of
 * code that the linker discarded, and so left at address 0, with those of real code.
 */
#pragma once

#include "base/reader.h"

/* The code in [start, end) comes from one line. */
struct line_row {
	uint64_t sequence_start;
	uint64_t start;
	uint64_t end;
	uint64_t file; /* an index into the unit's files */
	uint32_t line;
	uint32_t column; /* from 1, or 0 */
};

typedef int line_visitor(void *context, const struct line_row *row);

/* @unit is at the program's header. Stops at bad bytes. Returns 0 or @visit's first error. */
int dwarf_lines_visit(struct reader unit, line_visitor *visit, void *context);

enum {
	MD5_SIZE = 16
};

/* @md5 is borrowed from the unit. */
typedef int digest_visitor(void *context, uint64_t file, const uint8_t md5[MD5_SIZE]);

/* The same for the checksums of its files, which DWARF 5 may have and libdw does not give. */
int dwarf_lines_visit_digests(struct reader unit, digest_visitor *visit, void *context);
