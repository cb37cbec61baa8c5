/* Reads the profiles of other tools: pprof's, and folded stacks. Either may be gzipped. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

#define MAX_INPUT_BYTES (1 * GIB)	  /* once unpacked */
#define MAX_INPUT_PROFILE_BYTES (2 * GIB) /* in memory */
#define MAX_INPUT_WEIGHT (1ULL << 62)	  /* of all samples of an event */

enum {
	MAX_INPUT_DEPTH = 65536,
};

/* The samples have no times of their own: all lie at the start of the profile's span, if any. */
struct input {
	struct profile *profile;
	uint32_t default_event; /* a string of @profile */
	struct error problem;	/* after -EBADMSG or -EFBIG */
};

/*
 * *@ret starts zeroed, and is released in any case. -EMEDIUMTYPE if the input is of neither format,
 * -EBADMSG if it is damaged, and -EFBIG if it is past a limit.
 */
int input_read(const char *path, struct input *ret);
int input_read_folded(const void *bytes, size_t size, struct input *ret);
int input_read_pprof(const void *bytes, size_t size, struct input *ret);

/* For the readers. Adds the sample's weight to *@total, and checks both limits. */
int input_add_sample(struct input *input, struct profile_sample sample, uint64_t *total);

/* For CLEANUP(input_release). */
static inline void input_release_cleanup(struct input *input)
{
	profile_free(TAKE(input->profile));
}
