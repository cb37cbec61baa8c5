/*
 * What Go's pclntab says of one function at a time: the file, the line and the inlined call at each
 * of its addresses. The table is held whole, since its parts refer to each other in no order.
 */
#pragma once

#include "base/array.h"
#include "object/go_layout.h"

/* A value holds from @start, an offset in the function, until the next step's. */
struct go_step {
	uint32_t start;
	int32_t value;
};

typedef ARRAY(struct go_step) go_steps;

/* The value where a table says nothing, or nothing that makes sense. */
#define GO_UNKNOWN INT32_MIN

struct go_lines {
	struct image image;
	struct go_layout layout;
	uint8_t *bytes;
	size_t size;
	uint64_t work_left;

	/* Of the selected function. */
	uint64_t start, end;
	struct go_record record;
	uint64_t pcdata; /* where the record's fixed part ends */
	go_steps files, lines;
};

/* @file must outlive the zeroed @table. Returns 0, -ENOENT if it has none, or -ENOMEM. */
int go_lines_open(struct go_lines *table, const struct object_file *file);
void go_lines_release(struct go_lines *table);
DEFINE_CLEANUP(struct go_lines *, go_lines_release)

/* Counts work, in steps or bytes. False once the table has had its share; nothing is read then. */
bool go_lines_spend(struct go_lines *table, uint64_t work);

/* The index of the function that holds @address, or the number of functions. */
size_t go_lines_find(const struct go_lines *table, uint64_t address);

/* Reads the record of the function at @index. False if there is none. */
bool go_lines_select(struct go_lines *table, size_t index);

/* Decodes the selected function's files and lines. Returns 0 or -ENOMEM. */
int go_lines_read_positions(struct go_lines *table);

/* The same for its pcdata table @number. One that it does not have is -1 throughout. */
int go_lines_read_pcdata(struct go_lines *table, uint32_t number, go_steps *steps);

int32_t go_steps_at(const go_steps *steps, uint64_t offset);

/* The integer of @size bytes at @offset in the table, or @otherwise. */
uint64_t go_lines_uint(const struct go_lines *table, uint64_t offset, size_t size,
		       uint64_t otherwise);

/* These are borrowed from @table, and NULL if there is none. A file is the selected function's. */
const char *go_lines_name(struct go_lines *table, uint32_t offset);
const char *go_lines_file(struct go_lines *table, int32_t number);
