/*
 * The executable mappings of a process at one moment. Those seen in the kernel's events lie over
 * a listing from /proc, which supplies the ones from before we were watching and may still be on
 * its way. Copies share their mappings, so a fork costs two counts.
 */
#pragma once

#include "base/wait_list.h"
#include "proc/mapping_tree.h"

struct listing {
	unsigned n_references;
	bool is_pending;		 /* /proc has not yet answered */
	uint64_t life;			 /* of the process that it was asked for */
	int64_t mapped_ns;		 /* when that had last mapped a file, by then */
	int64_t whole_ns;		 /* when it came with nothing left out, or 0 */
	uint64_t stack_start, stack_end; /* the main one's, or zeros */
	struct mapping_tree mappings;
	struct wait_list waiting;
};

/* It is pending. */
struct listing *listing_new(struct mapping_pool *pool);
struct listing *listing_ref(struct listing *listing);
void listing_unref(struct listing *listing);

/* Ends the wait for it, filled or not, and drops a reference. */
void listing_finish(struct listing *listing);

/* Zeroed, it is empty. @seen needs a pool before anything is mapped. */
struct address_space {
	struct mapping_tree seen;
	struct listing *listed;
	int64_t forked_ns; /* from the process that the listing is of; or 0 if it is its own */
	bool has_gaps;	   /* which its listing does not fill */
};

struct address_space address_space_copy(const struct address_space *space);
void address_space_release(struct address_space *space);

/*
 * @space, borrowed, for a program that began with the stack pointer @entry_sp. After an exec that
 * no event told of, the listing is another program's, whose stack is elsewhere; then it is left
 * out.
 */
struct address_space address_space_for(const struct address_space *space, uint64_t entry_sp);

/* Replaces whatever @mapping overlaps. */
int address_space_map(struct address_space *space, const struct mapping *mapping);

/* Leaves it to the listing to say what is in a range. */
int address_space_forget(struct address_space *space, uint64_t start, uint64_t end);

/*
 * What held @address at @time_ns. -ENOENT if nothing is known to, -ESTALE if only what came later
 * is known, and -EAGAIN until the listing comes.
 */
int address_space_find(const struct address_space *space, uint64_t address, int64_t time_ns,
		       struct mapping *ret);

/* Whether it has all that was mapped at @time_ns. A later listing lacks what has gone since. */
bool address_space_is_whole(const struct address_space *space, int64_t time_ns);

/* Whether anything is known to be in a range, or may yet be listed there. */
bool address_space_may_hold(const struct address_space *space, uint64_t start, uint64_t end);

/* When the events last saw something arrive in a range, or 0. */
int64_t address_space_arrival(const struct address_space *space, uint64_t start, uint64_t end);
