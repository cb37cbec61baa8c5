/*
 * Finds the text that a function's lines refer to. An edition is a source file as some of the
 * function's samples knew it, and has its text only if that is known to be the code that ran, or
 * the user has vouched for it.
 */
#pragma once

#include "debuginfo/inlined_frames.h"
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

struct edition {
	uint32_t file; /* as in a frame, and so is the next */
	uint32_t source;
	enum doubt doubt;
	int error; /* why it is unreadable */
	struct source_text text;
};

static inline bool edition_has_text(const struct edition *edition)
{
	return edition->doubt < DOUBT_UNREADABLE;
}

/* What to tell the user of it, or NULL. The caller frees it. */
char *edition_note(const struct edition *edition, const struct profile *profile);

struct edition_options {
	const char *source_directory; /* or NULL */
	struct inline_options debug;
};

struct editions;

/*
 * For the frames of @profile whose entry in @functions is @function. Borrows all. It forks, and may
 * write to stderr. NULL if memory runs out.
 */
struct editions *editions_new(const struct profile *profile, const uint32_t *functions,
			      uint32_t function, const struct edition_options *options);
void editions_free(struct editions *editions);

/* The id for @frame, which has a line, in a sample with @labels; or -ENOMEM. */
int editions_find(struct editions *editions, const struct profile_frame *frame, uint32_t labels);

/* Borrowed until the next is found, which may also show that its text does not fit. */
const struct edition *editions_get(const struct editions *editions, uint32_t id);
