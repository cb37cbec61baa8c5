/*
 * What is needed to unwind through one ELF file, shared by every process that maps it. Any thread
 * may load one. From then on it belongs to the thread of one unwinder.
 */
#pragma once

#include "unwind/elfutils/cfi_image.h"
#include "unwind/rule_program.h"
#include "unwind/stepper.h"

struct code_segment {
	uint64_t address;
	uint64_t file_offset;
	uint64_t size;
};

enum host_entry {
	JIT_NONE,
	JIT_CALLED,	    /* by a register or a pointer, as YJIT's code is */
	JIT_CALLED_BY_SHIM, /* as CPython's is: by the function, or else from its page's start */
	JIT_JUMPED_TO, /* so it shares the frame, as PHP's does; called, if the build has no jump */
	JIT_FOR_GOOD,  /* once by a thread, and the code runs on stacks of its own, as Erlang's does
			*/
};

/*
 * How an interpreter enters the code that it has compiled. That code needs no frame pointer, and
 * its callers among its own kind are left out, since the interpreter's frames stand for them all.
 */
struct jit_host {
	enum host_entry entry;
	bool only_pushes;  /* and leaves the frame pointer alone, or makes a frame with it */
	uint64_t function; /* its start; with JIT_CALLED, 0 for any of the file's */
	uint64_t jump; /* the unwinder's: an indirect one in @function, once it has been found */
};

struct unwind_table {
	const struct architecture *architecture;
	struct cfi_image cfi;
	const struct stepper *stepper; /* or NULL */
	void *stepper_table;
	struct jit_host jit_host;
	uint64_t pcre2_matcher; /* the function that calls PCRE2's compiled patterns, or 0 */
	struct rule_programs programs;
	struct code_segment segments[MAX_IMAGE_SEGMENTS];
	size_t n_segments;
	uint64_t first_address; /* of the file's first byte */
	uint64_t entry;
	uint32_t serial; /* the unwinder's key for it; 0 until it is first used */
	uint64_t tag;	 /* the caller's: see unwinder_new() */
};

/* -ENOEXEC for another machine's code. The result does not refer to @file. */
int unwind_table_load(const struct object_file *file, struct unwind_table **ret);

/*
 * Gives @table, which has no stepper and is not yet in use, to @stepper if @file is its own.
 * Returns 0 either way, or -ENOMEM, after which the table can only be freed.
 */
int unwind_table_offer(struct unwind_table *table, const struct object_file *file,
		       const struct stepper *stepper);

/* Call unwinder_forget() first, if an unwinder that has seen it lives on. */
void unwind_table_free(struct unwind_table *table);
DEFINE_CLEANUP(struct unwind_table *, unwind_table_free)

size_t unwind_table_bytes(const struct unwind_table *table);

/* For the unwinder's caches: it tells @address and @variant from those of all tables. Never 0. */
static inline uint64_t unwind_table_key(const struct unwind_table *table, uint64_t address,
					bool variant)
{
	return (uint64_t)table->serial << 33 |
	       (uint64_t)(uint32_t)(address - table->cfi.start) << 1 | variant;
}

/* The start of the function that a table covers at @address, in the file's own address space. */
bool unwind_table_function(const struct unwind_table *table, uint64_t address, uint64_t *ret_start);

/* A stretch of a process's code. */
struct code_region {
	uint64_t start, end;
	uint64_t bias;		    /* a runtime address less the file's own */
	struct unwind_table *table; /* NULL where there is no file to read */
	int fd;	     /* for reading instructions: the file, or a copy of them; or -1 */
	void *owner; /* the caller's */
	/* With no @fd, where @owner is noted if its instructions are needed; NULL if that is no
	 * use. */
	void **lacking;
};

#define CODE_REGION_EMPTY ((struct code_region){ .fd = -1 })

/* If not, what code_region_read() seems to say of its instructions must not be remembered. */
static inline bool code_region_is_readable(const struct code_region *region)
{
	if (region->fd < 0 && region->lacking)
		*region->lacking = region->owner;
	return region->fd >= 0;
}

/* Whether the walk has lacked instructions that the caller can get, and will be made again. */
static inline bool code_region_awaits_code(const struct code_region *region)
{
	return region->lacking && *region->lacking;
}

/*
 * Narrows @region, a mapping of its table's file from @file_offset, to the segment that holds
 * @runtime_address, and sets its bias. False if that is no code. With @is_copy, the offset is
 * instead the distance from the file's first mapping.
 */
bool code_region_place(struct code_region *region, uint64_t file_offset, bool is_copy,
		       uint64_t runtime_address);

/* Reads instructions at an address of the file's own. Returns how many bytes there were. */
size_t code_region_read(const struct code_region *region, uint64_t address, void *buffer,
			size_t size);
