/*
 * How a report tells a runtime's own frames: by the names of its files and functions, which is all
 * that rolled-up history, a fleet and a pprof file keep.
 */
#pragma once

#include <stdbool.h>

/* Patterns for fnmatch(), and then NULL. A list that is NULL itself is empty. */
typedef const char *const *globs;

bool globs_match(globs patterns, const char *text);

/* For a stripped runtime that collects garbage while it allocates: see stripped_collector.h. */
struct collector_clues {
	globs files;
	globs triggers;	      /* allocators that may collect */
	globs memory_callees; /* in any file: what getting or tracing memory calls, and collecting
				 does not */
};

struct runtime_names {
	globs files;	   /* with no directory */
	const char *entry; /* a function that gives away an executable of another name, or NULL */

	/* The rest are functions in those files. One with no name is always the runtime's own. */
	globs own;
	globs libraries;   /* linked into it, and not its own even if @own matches */
	globs collection;  /* all that these call is garbage collection */
	globs compilation; /* likewise */
	struct collector_clues clues;
};

/* Ends with an entry that has no files. Go is not here: its users know its runtime from pprof. */
extern const struct runtime_names runtime_names[];
