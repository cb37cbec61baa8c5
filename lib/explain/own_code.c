#include "explain/own_code.h"

#include <fnmatch.h>

#include "analysis/frames.h"

/* Globs, each list ending with NULL. */
static const char *const starters[] = {
	"_start", "__libc_start*", "start_thread",   "*clone*3",
	"clone",  "runtime.main",  "runtime.goexit", NULL,
};

static const char *const library_binaries[] = {
	"*/libc.so*",	"*/libc-*",	 "*/libm.so*",	"*/libpthread*", "*/ld-*",
	"*/libstdc++*", "*/libc++*",	 "*/libgcc_s*", "*/libpython*",	 "*/python[0-9]*",
	"*/libjvm.so",	"*/libnode.so*", "*/bin/node",	"\\[*",		 NULL,
};

static const char *const library_sources[] = {
	"*/lib/python[0-9]*/*", "<frozen *", "node:*", "*/node_modules/*", "/usr/include/*", NULL,
};

static const char *const library_names[] = {
	"java.*",
	"javax.*",
	"jdk.*",
	"sun.*",
	"std::*",
	"core::*",
	"alloc::*",
	/* Go's */
	"runtime.*",
	"runtime/*",
	"internal/*",
	"sync.*",
	"sync/*",
	"syscall.*",
	"time.*",
	"os.*",
	"io.*",
	"net.*",
	"net/*",
	"bufio.*",
	"bytes.*",
	"strings.*",
	"strconv.*",
	"fmt.*",
	"sort.*",
	"regexp*",
	"crypto/*",
	"encoding/*",
	"compress/*",
	"math*.*",
	"reflect.*",
	"database/*",
	/* Every wait of PostgreSQL's ends in these. */
	"WaitEventSet*",
	"WaitLatch*",
	NULL,
};

static bool matches(const char *const *globs, const char *text)
{
	while (*globs && fnmatch(*globs, text, 0) != 0)
		globs++;
	return *globs;
}

enum code_owner whose_code(const struct profile *profile, const struct profile_frame *frame)
{
	const char *name = profile_string(profile, frame->name);
	if (frame->flags & FRAME_UNNAMED || frame->kind == FRAME_TRUNCATED || !*name ||
	    matches(starters, name))
		return CODE_NOBODY;
	bool is_library = frame->kind == FRAME_KERNEL || *name == '[' ||
			  (frame->kind != FRAME_INTERPRETED &&
			   matches(library_binaries, frame_path(profile, frame))) ||
			  matches(library_sources, profile_string(profile, frame->source)) ||
			  matches(library_names, name);
	return is_library ? CODE_LIBRARY : CODE_OWN;
}
