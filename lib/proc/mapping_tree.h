/*
 * Mappings in order of address, with no overlap. Copies of a tree share their nodes, and a change
 * copies only the path that leads to it, so it costs the logarithm of their number.
 */
#pragma once

#include "base/macro.h"

/* The first member of the caller's own record of a file, which must live while it is counted. */
struct mapped_file {
	unsigned n_uses;
};

struct mapping {
	uint64_t start;
	uint64_t end;
	uint64_t file_offset;
	int64_t since_ns;	  /* 0 if unknown */
	struct mapped_file *file; /* NULL for anonymous memory */
	/*
	 * Anonymous memory where the file's text would be, as after a move onto huge pages. Its
	 * @file_offset is the distance from the file's first mapping.
	 */
	bool is_copy;
	bool lacks_file; /* it is of a file, for whose record there was no room */
};

/* Counts the memory of some trees, whoever holds them. Zeroed, it is ready. */
struct mapping_pool {
	size_t bytes;
	uint64_t n_made;
};

/* Zeroed, it is empty. It needs a pool before it can change. */
struct mapping_tree {
	struct mapping_pool *pool;
	struct mapping_node *root;
	size_t n;
};

struct mapping_tree mapping_tree_copy(const struct mapping_tree *tree);

/* Leaves it empty, with its pool. */
void mapping_tree_release(struct mapping_tree *tree);

/*
 * Puts @replacement, which may be NULL, in the place of everything in [@start, @end). With -ENOMEM
 * nothing has changed.
 */
int mapping_tree_replace(struct mapping_tree *tree, uint64_t start, uint64_t end,
			 const struct mapping *replacement);

/*
 * The mapping that holds @address, borrowed until @tree next changes. Or NULL, and then
 * [*@low, *@high) is narrowed to the gap that holds it.
 */
const struct mapping *mapping_tree_find(const struct mapping_tree *tree, uint64_t address,
					uint64_t *low, uint64_t *high);

/* The first that ends after @address, or NULL. Borrowed likewise. */
const struct mapping *mapping_tree_next(const struct mapping_tree *tree, uint64_t address);

static inline struct mapping mapping_clipped(struct mapping mapping, uint64_t start, uint64_t end)
{
	if (start > mapping.start) {
		mapping.file_offset += start - mapping.start;
		mapping.start = start;
	}
	mapping.end = MIN(mapping.end, end);
	return mapping;
}
