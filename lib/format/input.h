/* Reads the profiles of other tools: pprof's, and folded stacks. Either may be gzipped. */
#pragma once

#include "profile/profile.h"

#define MAX_FOREIGN_BYTES (1 * GIB)	    /* once unpacked */
#define MAX_FOREIGN_PROFILE_BYTES (2 * GIB) /* in memory */
#define MAX_FOREIGN_WEIGHT (1ULL << 62)	    /* of all samples of an event */

enum {
	MAX_FOREIGN_DEPTH = 65536,
};

/* The samples have no times of their own: all lie at the start of the profile's span, if any. */
struct foreign {
	struct profile *profile;
	uint32_t default_event; /* a string of @profile */
	char problem[200];	/* after -EBADMSG or -EFBIG: what is wrong, in raw text */
};

/*
 * *@ret starts zeroed, and is released in any case. -EMEDIUMTYPE if the input is of neither format,
 * -EBADMSG if it is damaged, and -EFBIG if it is past a limit.
 */
int foreign_read(const char *path, struct foreign *ret);
int foreign_read_folded(const void *bytes, size_t size, struct foreign *ret);
int foreign_read_pprof(const void *bytes, size_t size, struct foreign *ret);

/* For the readers. Sets the problem, and returns @err. */
PRINTF(3) int foreign_fail(struct foreign *foreign, int err, const char *format, ...);

/* For the readers. Adds the sample's weight to *@total, and checks both limits. */
int foreign_add_sample(struct foreign *foreign, struct profile_sample sample, uint64_t *total);

/* For CLEANUP(foreign_release). */
static inline void foreign_release_cleanup(struct foreign *foreign)
{
	profile_free(TAKE(foreign->profile));
}
