/*
 * The interpreters that profd knows. A runtime has a file here, which recognises its binaries and
 * reads its line tables, and one in bpf/, which walks its frames.
 */
#pragma once

#include "base/reader.h"
#include "object/object_file.h"
#include "profile/profile.h"
#include "runtime_record.h"

struct runtime;

/* What a binary is. Zeroed, it is no interpreter. */
struct interpreter {
	const struct runtime *runtime;
	uint8_t layout;	    /* the one that a walk must have used */
	enum frame_gap gap; /* why its frames cannot be read at all */
};

struct runtime {
	enum runtime_id id; /* RUNTIME_NONE if nothing can walk its frames */
	/* Globs for the symbols of the functions that give way to frames. Ends with NULL. */
	const char *const *evaluation_functions;
	/* Whether @file is this runtime. If so, it sets the layout or the gap. */
	bool (*recognise)(const struct object_file *file, struct interpreter *ret);
	/* 0 if it is unknown. */
	uint32_t (*find_line)(struct reader lines, uint32_t first_line, uint32_t position);
	/* Whether this code is the interpreter's own, which its tracebacks leave out too. */
	bool (*is_hidden)(const char *name, const char *file);
};

extern const struct runtime cpython_runtime, pypy_runtime;

/* NULL if there is none. */
const struct runtime *runtime_of(const struct runtime_walk *walk);

struct interpreter interpreter_identify(const struct object_file *file);

bool interpreter_evaluates_in(const struct interpreter *interpreter, const char *symbol);

/* Whether @walk read this interpreter's frames, and read them rightly. */
static inline bool interpreter_fits(const struct interpreter *interpreter,
				    const struct runtime_walk *walk)
{
	return interpreter->runtime && !interpreter->gap &&
	       interpreter->runtime->id == walk->runtime && interpreter->layout == walk->layout;
}
