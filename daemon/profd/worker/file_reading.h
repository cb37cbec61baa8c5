/* The blocking half of the file table. It runs on an errand's thread, and touches no table. */
#pragma once

#include "profd/worker/errands.h"
#include "runtime/runtime.h"
#include "symbol/symtab.h"
#include "unwind/table.h"

#define VDSO_PATH "[vdso]"

/* What changes when a file is rewritten in place. */
struct file_version {
	uint64_t size;
	int64_t modified_ns;
};

struct opened_file {
	int fd;
	struct file_version version;
	int64_t written_ns; /* CLOCK_BOOTTIME of its last write, or 0 if its time was set by hand */
	uint64_t tag;	    /* the same in every worker */
	uid_t owner;
	bool may_stall;
};

/* What is kept of a binary. */
struct loaded_file {
	struct unwind_table *table;
	struct symtab *symbols;
	struct interpreter interpreter;
};

/* -ENOEXEC if it holds no code, and -EOWNERDEAD if it has crashed a worker before. */
int file_open(struct errands *errands, const struct request *request, struct opened_file *ret,
	      char identity[BUILD_ID_TEXT_SIZE]);

/* @request names the file and its process, near which a debug file is sought. */
int file_load(struct errands *errands, const struct request *request,
	      const struct opened_file *file, struct loaded_file *ret);

/*
 * The lane for loading a file, or with NULL for opening one. They differ because a file may vanish
 * while a large one is being loaded, and a user's files must not hold up the system's.
 */
uint64_t file_lane(uint64_t device, const struct opened_file *file);

/* For the draining thread. Closing waits for the file's server, if it has one, so that is an
 * errand. */
void file_close(struct errands *errands, const struct opened_file *file, uint64_t device);

/* These ask no server, so the draining thread may call them. This returns its number of names. */
int file_get_version(int fd, struct file_version *ret);
bool file_has_changed(const struct opened_file *file);
