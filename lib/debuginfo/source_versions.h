/*
 * Finds the text that a function's lines refer to. A version is a source file as some of the
 * function's samples knew it, and has its text only if that is known to be the code that ran, or
 * the user has vouched for it.
 */
#pragma once

#include "debuginfo/debug_batch.h"
#include "debuginfo/source_text.h"

enum doubt {
	DOUBT_NONE,
	DOUBT_VOUCHED, /* only the user says that this is the text */
	DOUBT_VOUCHED_NEWER,
	/* From here on, there is no text. */
	DOUBT_UNREADABLE,
	DOUBT_RELATIVE_PATH,
	DOUBT_UNKNOWN_PROCESS,
	DOUBT_OTHER_HOST,
	DOUBT_OTHER_MOUNTS,
	DOUBT_CHANGED_SINCE_START,
	DOUBT_UNKNOWN_BUILD,
	DOUBT_CHANGED_SINCE_BUILD,
	DOUBT_CHECKSUM,
	DOUBT_TOO_SHORT,
	DOUBT_MISFIT,
};

struct source_version {
	uint32_t file; /* as in a frame, and so is the next */
	uint32_t source;
	enum doubt doubt;
	int error; /* why it is unreadable */
	struct source_text text;
};

static inline bool source_version_has_text(const struct source_version *version)
{
	return version->doubt < DOUBT_UNREADABLE;
}

/* What to tell the user of it, or NULL. The caller frees it. */
char *source_version_note(const struct source_version *version, const struct profile *profile);

/* The root directory that the interpreter with @labels saw, if it is still here. Otherwise -1. */
int open_root_of_scripts(const struct profile *profile, const struct profile_labels *labels);

struct source_version_options {
	const char *source_directory; /* or NULL */
	struct debug_options debug;
};

struct source_versions;

/*
 * For the frames of @profile whose entry in @functions is @function. Borrows all but
 * @notes. NULL if memory runs out.
 */
struct source_versions *source_versions_new(const struct profile *profile,
					    const uint32_t *functions, uint32_t function,
					    const struct source_version_options *options,
					    struct notes *notes);
void source_versions_free(struct source_versions *versions);

/* The id for @frame, which has a line, in a sample with @labels; or -ENOMEM. */
int source_versions_find(struct source_versions *versions, const struct profile_frame *frame,
			 uint32_t labels);

/* Borrowed until the next is found, which may also show that its text does not fit. */
const struct source_version *source_versions_get(const struct source_versions *versions,
						 uint32_t id);
