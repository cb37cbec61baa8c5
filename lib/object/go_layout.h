/* Where Go's pclntab is in a file, and how its release of Go laid it out. */
#pragma once

#include "object/image.h"

/* Each is named for the release that brought it in, and is the table's first word. */
#define GO_1_2 0xfffffffbU
#define GO_1_16 0xfffffffaU
#define GO_1_18 0xfffffff0U
#define GO_1_20 0xfffffff1U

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
};

static inline bool go_entries_are_offsets(const struct go_layout *layout)
{
	return layout->version == GO_1_18 || layout->version == GO_1_20;
}

/* Returns 0, -ENOENT if there is no table, or -ENOMEM. */
int go_layout_find(const struct image *image, struct go_layout *ret);
