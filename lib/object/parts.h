/*
 * The parts of an ELF file that naming and unwinding read. A sparse copy of just those can stand in
 * for the file, which need not be kept open, and may lie inside an archive.
 */
#pragma once

#include "base/array.h"
#include "object/image.h"

/* In order of offset, with no overlap. */
typedef ARRAY(struct file_range) file_ranges;

struct object_parts {
	file_ranges tables; /* with all else that is small */
	file_ranges code;   /* large segments, which are read only where no table covers them */
};

/* An ELF file that begins at @start in the file @fd. */
struct object_place {
	int fd;
	uint64_t start;
};

/* Fills the zeroed @parts. Returns 0 or -ENOMEM. */
int object_list_parts(const struct object_file *file, struct object_parts *parts);
void object_parts_cleanup(struct object_parts *parts);

uint64_t file_ranges_size(const file_ranges *ranges);

/*
 * Returns a new file in memory, as long as the original, that holds enough for object_file_open()
 * and object_list_parts(). -ENOEXEC if no ELF file begins there.
 */
int object_copy_headers(struct object_place source);

/* Copies @range to the same offset in @copy_fd. -EIO if the source is shorter, or fails. */
int object_copy_range(struct object_place source, struct file_range range, int copy_fd);

/* Equal for two files only if they give the same names and rules. */
uint64_t object_hash_tables(struct object_place source, const struct object_parts *parts);
