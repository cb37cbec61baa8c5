/*
 * The runtimes that profd knows, each declared once, in a table. A runtime fills in the hooks that
 * it needs, and no code outside this folder and bpf/runtime knows one from another.
 */
#pragma once

#include "abi/process_config.h"
#include "abi/runtime_record.h"
#include "base/reader.h"
#include "profile/profile.h"
#include "unwind/table.h"

struct code;

enum {
	MAX_FOUND_FUNCTIONS = 4,
	MAX_CODE_NAME_SIZE = 2048,
};

/* A function that has no symbol, and that recognise() has found by other means. */
struct found_function {
	uint64_t start; /* any address in it will do, which runtimes_load() makes its start */
	const char *symbol;
};

/* What a binary is of one runtime. */
struct runtime_binary {
	const struct runtime *runtime;
	struct jit_host jit_host;	 /* if it compiles code that has no unwind tables */
	enum frame_gap gap;		 /* why its frames cannot be read at all */
	uint32_t layout;		 /* the one that a walk must have used */
	uint64_t words[N_RUNTIME_WORDS]; /* from recognise(), for attach() */
	struct found_function found[MAX_FOUND_FUNCTIONS];
	struct file_range constants_place; /* if BPF may send a TEXT_CONSTANT */
	uint8_t *constants;		   /* a copy of them, which runtimes_load() makes */
};

/* Zeroed, the binary is of none. */
struct binary_runtimes {
	size_t n;
	uint64_t dynamic_address; /* of its dynamic section, or 0 */
	struct runtime_binary items[MAX_PROCESS_RUNTIMES];
};

/*
 * Names the frames that BPF has walked. They come in runs, one for each call of an evaluation
 * function. Where the marks that end them have no address, runs and calls are paired by counting:
 * from the root if both stacks are whole, and otherwise from the leaf. So a walk that does not
 * reach the root must not end with a RUNTIME_RUN_END.
 */
struct interpreter {
	/* Globs for the symbols of the functions that give way to frames. Ends with NULL. */
	const char *const *evaluation_functions;
	/* Likewise for those that are part of the call that they come straight from. May be NULL.
	 */
	const char *const *handlers;
	/* Whether code in no file is such a part too. */
	bool has_compiled_handlers;
	/* Whether an evaluation function that a handler calls goes on with the same run. */
	bool has_resuming_handlers;
	/* Whether such code is left out also where another of the interpreter's functions calls it.
	 */
	bool calls_only_own_code;

	/* Between a code's scope, if it has one, and its name. */
	const char *scope_separator;
	/* Optional: spells a name that is more than that. */
	void (*write_name)(const struct code *code, char name[MAX_CODE_NAME_SIZE]);
	/* 0 if it is unknown. Without this hook, a position is a line. */
	uint32_t (*find_line)(struct reader lines, uint32_t first_line, uint32_t position);
	/* Optional: whether this code is the interpreter's own, which tracebacks leave out too. */
	bool (*is_hidden)(const char *name, const char *file);
};

struct runtime {
	enum runtime_id id; /* RUNTIME_NONE if BPF has no part in it */

	/* Whether @file is of this runtime. It runs on a job's thread. */
	bool (*recognise)(const struct object_file *file, struct runtime_binary *ret);
	/*
	 * An export that marks a file in which recognise() may read all code and data. Otherwise a
	 * copy may lack the large sections: see object/parts.h.
	 */
	const char *whole_file_sign;

	/*
	 * What BPF is to know of a process that runs @binary, at @bias from its own addresses. It
	 * fills all of a zeroed @ret, or returns false. It is called for each sample.
	 */
	bool (*attach)(const struct runtime_binary *binary, uint64_t bias,
		       struct runtime_config *ret);

	const struct stepper *stepper; /* unwinds its code: see unwind/stepper.h */
	const struct interpreter *interpreter;
	const struct compiler *compiler; /* names code that is in no file: see compiler.h */
	const struct read_runtime *read; /* has its memory read: see readers/read_walk.h */
};

/* Ends with NULL. */
extern const struct runtime *const runtime_table[];
extern const struct runtime cpython_runtime, dotnet_runtime, erlang_runtime, luajit_runtime,
	go_runtime, hotspot_runtime, jit_runtime, perl_runtime, php_runtime, pypy_runtime,
	readers_runtime, ruby_runtime, v8_runtime;

/* NULL if there is none. */
const struct runtime *runtime_of(const struct runtime_walk *walk);

bool runtimes_need_whole(const struct object_file *file);

/* Finds the runtimes of @file, whose unwind table has been loaded. */
int runtimes_load(const struct object_file *file, struct unwind_table *table,
		  struct binary_runtimes *ret);

/* Needed even if the loading has failed. */
void runtimes_release(struct binary_runtimes *runtimes);
size_t runtimes_bytes(const struct binary_runtimes *runtimes);

/*
 * Flags @frame with why it stands in the place of the program's own functions, or as a handler. It
 * is of the binary's function at @start, whose @symbol may be NULL.
 */
void runtimes_flag_frame(const struct binary_runtimes *runtimes, const char *symbol, uint64_t start,
			 struct profile_frame *frame);

/* The one whose frames @walk read, if it read them rightly; or NULL. */
const struct runtime_binary *runtimes_find_walked(const struct binary_runtimes *runtimes,
						  const struct runtime_walk *walk);
