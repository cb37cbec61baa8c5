/*
 * The executable mappings of a process at one moment. Those seen in the kernel's events lie over
 * a listing from /proc, which supplies the ones from before we were watching and may still be on
 * its way. Copies share their mappings until one changes, so a fork costs two counts.
 */
#pragma once

#include "base/array.h"

enum {
	MAX_MAPPINGS = 16384
};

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
};

/* In order of address, with no overlap. */
struct mapping_list {
	unsigned n_references;
	bool is_pending; /* a listing that /proc has not yet answered */
	ARRAY(struct mapping) mappings;
};

struct mapping_list *mapping_list_new(void);
struct mapping_list *mapping_list_ref(struct mapping_list *list);
void mapping_list_unref(struct mapping_list *list);

/* Replaces whatever @mapping overlaps. -E2BIG past MAX_MAPPINGS. */
int mapping_list_add(struct mapping_list *list, const struct mapping *mapping);

/* Zeroed, it is empty. */
struct address_space {
	struct mapping_list *seen;
	struct mapping_list *listed;
};

struct address_space address_space_copy(const struct address_space *space);
void address_space_release(struct address_space *space);

int address_space_map(struct address_space *space, const struct mapping *mapping);

/* Leaves it to the listing to say what is in a range. */
int address_space_forget(struct address_space *space, uint64_t start, uint64_t end);

/* What held @address at @time_ns. -ENOENT if nothing is known to, -EAGAIN until the listing comes.
 */
int address_space_find(const struct address_space *space, uint64_t address, int64_t time_ns,
		       struct mapping *ret);

/* Marks what the listing shows but the events saw arrive, so that earlier samples do not use it. */
void address_space_date_listing(struct address_space *space);
