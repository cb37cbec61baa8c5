/*
 * Finds the functions of one file that share a name, such as statics, and keeps the source file
 * that the symbol table gives for each. A zeroed set is empty.
 */
#pragma once

#include "base/intern.h"

struct namesake {
	uint32_t start;	 /* from the symbol table's base */
	uint32_t source; /* string: empty for a function that other files can call */
};

struct namesakes {
	ARRAY(struct namesake) functions; /* by start */
	struct string_table sources;

	/* Until it is finished. */
	ARRAY(struct symtab_entry) seen;
	ARRAY(struct namesake) locals;
	struct string_table all_sources;
	ARRAY(uint32_t) n_uses; /* by string of @all_sources */
	uint32_t current_source;
};

/* The local functions that follow are from @name. Returns 0 or -ENOMEM, as do the next three. */
int namesakes_begin_source(struct namesakes *set, const char *name, size_t length);
int namesakes_add_local(struct namesakes *set, uint32_t start);

/* For every function, local or not. */
int namesakes_add_name(struct namesakes *set, uint32_t start, const char *name, size_t length);
int namesakes_finish(struct namesakes *set);

/* NULL unless the function at @start shares its name. Borrowed from @set. */
const char *namesakes_find(const struct namesakes *set, uint32_t start);

size_t namesakes_bytes(const struct namesakes *set);
void namesakes_release(struct namesakes *set);
