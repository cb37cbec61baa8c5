/* The blocking half of the file table. It runs on a job's thread, and touches no table. */
#pragma once

#include "binary/file_copy.h"
#include "runtime/runtime.h"
#include "symbol/symtab.h"
#include "unwind/table.h"

#define VDSO_PATH "[vdso]"

struct opened_file {
	int fd; /* if it may be held; or -1 */
	struct file_facts facts;
	char identity[BUILD_ID_TEXT_SIZE];
};

/* What is kept of a binary. */
struct loaded_file {
	struct unwind_table *table;
	struct symtab *symbols;
	struct binary_runtimes runtimes;
	int code_fd; /* a copy of its instructions, at their offsets in the file; or -1 */
	uint64_t code_bytes;
};

/*
 * -ENOEXEC if it holds no code, and -EOWNERDEAD if it has crashed a worker before. @known is what
 * an earlier opening gave, or NULL. With @keeps_any, even a file that may not be held stays open.
 */
int file_open(struct file_finder *finder, const struct file_facts *known, bool keeps_any,
	      struct opened_file *ret);

/*
 * Reads the held file @fd, or with -1 a copy that it makes, of large code too if @with_code.
 * -ESTALE if the contents are no longer those of @facts.
 */
int file_load(struct file_finder *finder, int fd, const struct file_facts *facts, bool with_code,
	      struct loaded_file *ret);

void loaded_file_release(struct loaded_file *loaded);
