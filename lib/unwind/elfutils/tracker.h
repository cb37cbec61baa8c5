/*
 * elfutils' process tracker, with a Dwfl for each of the processes that needed one lately. Every
 * CFI rule comes from here, and its walk is the reference for ours. A module is reported when an
 * address in it is first met.
 */
#pragma once

#include "unwind/table.h"

struct tracker;

/* *@busy_tag holds a table's tag while elfutils reads that table, and otherwise 0. */
struct tracker *tracker_new(volatile uint64_t *busy_tag);
void tracker_free(struct tracker *tracker);

/* Drops every Dwfl that refers to @table. */
void tracker_forget(struct tracker *tracker, const struct unwind_table *table);

/* A rule, and addresses around the one asked for that have it too. */
struct cfi_row {
	uint64_t start, end;
	struct rule rule;
};

/* The row at @address, of the file's own. False if elfutils failed, which may not last. */
bool tracker_find_row(struct tracker *tracker, uint32_t pid, const struct code_region *region,
		      const struct indexed_section *section, uint64_t address, struct cfi_row *ret);

/* Returns the region of the frame, if the walk is to go on from it, and otherwise NULL. */
typedef const struct code_region *tracker_visitor(void *context, uint64_t pc, uint64_t sp);

/*
 * Visits each frame from the leaf, which is in @leaf. The visitor may call tracker_find_row().
 * -ESTALE if the process's Dwfl was out of date: a second walk will get a new one.
 */
int tracker_walk(struct tracker *tracker, const struct snapshot *snapshot,
		 const struct code_region *leaf, tracker_visitor *visitor, void *context);
