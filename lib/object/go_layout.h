/* Where Go's pclntab is in a file, and how its release of Go laid it out. */
#pragma once

#include "object/image.h"

/* Each is named for the release that brought it in, and is the table's first word. */
#define GO_1_2 0xfffffffbU
#define GO_1_16 0xfffffffaU
#define GO_1_18 0xfffffff0U
#define GO_1_20 0xfffffff1U

enum {
	GO_MODULE_WORDS = 48 /* reach past every field of the runtime's moduledata that is read */
};

struct go_layout {
	uint32_t version;
	uint64_t address;
	struct file_range range; /* may run on past the table's end */
	uint64_t n_functions;
	uint64_t text_address; /* what entries are relative to */
	size_t entry_size;     /* of an entry point, and of an offset in the index */

	/* Offsets from the start of the table. */
	uint64_t index;	  /* pairs of an entry point and an offset in @records */
	uint64_t records; /* the runtime's struct _func */
	uint64_t names;
	uint64_t pc_tables;
	uint64_t units; /* for each unit's files, an offset in @files. 0 before Go 1.16. */
	uint64_t files;
};

/* The fixed part of a function's record. Its tables are offsets in pc_tables, or 0. */
struct go_record {
	uint64_t entry_point;
	uint32_t name;
	uint32_t sp_table;
	uint32_t file_table;
	uint32_t line_table;
	uint32_t n_pcdata; /* the offsets of further tables, which follow the fixed part */
	uint32_t unit;	   /* the index in units of its file 0 */
	uint8_t id;	   /* which of the runtime's special functions it is; from Go 1.12 */
	uint8_t flags;
	uint8_t n_funcdata; /* the pointers or offsets that follow those */
};

static inline bool go_entries_are_offsets(const struct go_layout *layout)
{
	return layout->version == GO_1_18 || layout->version == GO_1_20;
}

/* Returns 0, -ENOENT if there is no table, or -ENOMEM. */
int go_layout_find(const struct image *image, struct go_layout *ret);

/* Reads the start of the runtime's moduledata, from Go 1.16 on. Returns as the above. */
int go_layout_read_module(const struct image *image, const struct go_layout *layout,
			  uint64_t ret[GO_MODULE_WORDS]);

/* Before Go 1.18 the table held addresses, which in a PIE the loader may have to fill in. */
static inline bool go_layout_needs_relocation(const struct image *image,
					      const struct go_layout *layout)
{
	return !go_entries_are_offsets(layout) && image->file->header.e_type == ET_DYN;
}

/* The table's range as the loader leaves it, for the caller to free, or NULL without memory. */
uint8_t *go_layout_copy(const struct image *image, const struct go_layout *layout,
			size_t *ret_size);

/* Leaves @record after the fixed part, or failed. */
struct go_record go_record_read(const struct go_layout *layout, struct reader *record);

/*
 * A table of values by address is pairs of a zigzag change in value, which starts at -1, and a
 * distance in code. It ends at a change of 0 that is not the first.
 */
static inline bool go_next_step(struct reader *steps, bool first, int64_t *value, uint64_t *units)
{
	uint32_t change = reader_uleb(steps);
	if (!change && !first)
		return false;
	*value += change & 1 ? -(int64_t)(change >> 1) - 1 : change >> 1;
	*units += reader_uleb(steps);
	return !steps->failed;
}
