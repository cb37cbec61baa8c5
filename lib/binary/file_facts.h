/* What is learnt of a mapped file by opening it. */
#pragma once

#include "object/object_file.h"
#include "proc/host.h"

/* What changes when a file is written to, or touched. */
struct file_version {
	uint64_t size;
	int64_t modified_ns;
};

struct file_facts {
	struct file_version version;
	uint64_t device, inode; /* as stat gives them */
	uint64_t start;		/* of the ELF file, which is not 0 in an archive */
	uint64_t contents;	/* a hash of its size, and of its build ID or else its tables */
	uint64_t tag;		/* the same in every worker */
	int64_t changed_ns;	/* CLOCK_BOOTTIME of the last change of any kind, or 0 */
	int64_t written_ns;	/* of its last write, or 0 if its time was set by hand */
	uint64_t table_bytes, code_bytes; /* what a copy takes */
	uid_t owner;
	bool is_deleted;
	bool may_stall;
	bool may_be_held;    /* open, which keeps nothing busy: profd itself uses that mount */
	bool has_subvolumes; /* so that its device and inode may be another file's too */
};

/* These ask no file's server, so the draining thread may call them. This returns its number of
 * names. */
int file_get_version(int fd, struct file_version *ret);

static inline bool file_versions_differ(struct file_version a, struct file_version b)
{
	return a.size != b.size || a.modified_ns != b.modified_ns;
}

/* Sets all but what depends on the contents. The position of @fd is the ELF file's start. */
int file_describe(struct host *host, int fd, struct file_facts *ret);

/* Sets the rest, and the identity that a profile records. @known spares work, and may be NULL. */
int file_identify(int fd, const struct file_facts *known, struct file_facts *facts,
		  char identity[BUILD_ID_TEXT_SIZE]);
