/*
 * An ELF file while it is being read, with its separate debug file. It is read, never mapped: a
 * mapped file that someone truncates is a SIGBUS. Readers copy out what they keep, so this lives
 * only for the time of a load. One thread at a time may use it.
 */
#pragma once

#include <gelf.h>
#include <limits.h>

#include "base/macro.h"

enum {
	BUILD_ID_TEXT_SIZE = 2 * 64 + 1
};

/* No section larger than this, compressed or not, is read. */
#define MAX_SECTION_BYTES (256 * MIB)

struct object_file {
	int fd; /* borrowed */
	Elf *elf;
	GElf_Ehdr header;
	uint64_t size;
	char *path;			   /* as the process saw it */
	char build_id[BUILD_ID_TEXT_SIZE]; /* lower-case hex, or "" */
	/* What a profile records: the build ID, or else "stamp-" and a hash of the inode's state.
	 */
	char identity[BUILD_ID_TEXT_SIZE];
	int debug_fd;	/* owned, or -1 */
	Elf *debug_elf; /* or NULL */
};

/* @fd must outlive the result. -ENOEXEC if it is no little-endian executable or shared object. */
int object_file_open(int fd, const char *path, struct object_file **ret);
void object_file_close(struct object_file *file);
DEFINE_CLEANUP(struct object_file *, object_file_close)

/* Opens an absolute path as the process would see it. Returns a descriptor or a negative errno. */
typedef int object_opener(void *context, const char *path);

/* Attaches the matching debug file, by build-id directory or debuglink. -ENOENT if none does. */
int object_file_find_debug(struct object_file *file, object_opener *opener, void *context);

/* The section's bytes, decompressed and borrowed from @elf, or NULL. Either pointer may be NULL. */
Elf_Data *object_section(Elf *elf, const char *name, GElf_Shdr *ret_header);

/* Finds the first section of this name that has bytes in the file, and reads none of them. */
Elf_Scn *object_find_section(Elf *elf, const char *name, GElf_Shdr *ret_header);

/* The name of a section, or "". */
const char *object_section_name(Elf *elf, const GElf_Shdr *header);

/* Whether libelf can index the file that starts with these bytes in bounded memory. */
bool object_header_is_sane(const void *bytes, size_t size);

/* Writes @size bytes as lower-case hex, or "" if they are too many for a build ID. */
void build_id_to_text(const uint8_t *bytes, size_t size, char text[BUILD_ID_TEXT_SIZE]);

/* Where the debug file for @build_id is installed. False if that is no build ID. */
bool build_id_debug_path(const char *build_id, char path[PATH_MAX]);
