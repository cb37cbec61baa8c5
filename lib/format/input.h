/* Reads the profiles of other tools: pprof's, perf's text and folded stacks, gzipped or not. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

#define MAX_INPUT_BYTES (1 * GIB)	  /* once unpacked */
#define MAX_INPUT_PROFILE_BYTES (2 * GIB) /* in memory */
#define MAX_INPUT_WEIGHT (1ULL << 62)	  /* of all samples of an event */

enum {
	MAX_INPUT_DEPTH = 65536,
};

/* Another name that an event goes by. Both are strings of the profile. */
struct input_alias {
	uint32_t alias;
	uint32_t event;
};

struct input {
	struct profile *profile;
	uint32_t default_event; /* a string of @profile */
	ARRAY(struct input_alias) aliases;
	bool has_times;	    /* or else all samples lie at the start of the profile's span, if any */
	bool has_no_unit;   /* the file does not say what its weights measure */
	bool hides_cuts;    /* a stack that lacks its root may look like a whole one */
	struct notes notes; /* sentences for every report's heading */
	struct error problem; /* after a failure that an errno does not explain */
};

/*
 * *@ret starts zeroed, and is released in any case. -EMEDIUMTYPE if the input is in no such format,
 * -EBADMSG if it is damaged, -ENODATA if it has no samples, and -EFBIG if it is past a limit.
 */
int input_read(const char *path, struct input *ret);
int input_read_folded(const void *bytes, size_t size, struct input *ret);
int input_read_perf_script(const void *bytes, size_t size, struct input *ret);
int input_read_pprof(const void *bytes, size_t size, struct input *ret);

/* The name of the event that @name stands for, which is mostly itself. */
const char *input_event_name(const struct input *input, const char *name);

/* For the readers. Adds the sample's weight to *@total, and checks both limits. */
int input_add_sample(struct input *input, struct profile_sample sample, uint64_t *total);

/* For CLEANUP(input_release). */
static inline void input_release_cleanup(struct input *input)
{
	profile_free(TAKE(input->profile));
	ARRAY_RELEASE(&input->aliases);
	notes_release_cleanup(&input->notes);
}
