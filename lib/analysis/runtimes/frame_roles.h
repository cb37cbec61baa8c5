/* What each frame is to a program that runs on a runtime. */
#pragma once

#include "analysis/frames.h"

enum frame_role {
	ROLE_OTHER,   /* a library, the kernel, or a stand-in for frames that are missing */
	ROLE_PROGRAM, /* code that a runtime interprets or has compiled */
	ROLE_RUNTIME, /* a runtime's own, as are the next two */
	ROLE_COLLECTION,
	ROLE_COMPILATION,
	N_FRAME_ROLES,
};

/* The name of the one frame that stands for such work, or NULL for any other role. */
static inline const char *role_work_name(enum frame_role role)
{
	return role == ROLE_COLLECTION	  ? COLLECTION_NAME
	       : role == ROLE_COMPILATION ? COMPILATION_NAME
					  : NULL;
}

/* An enum frame_role for each frame of @profile. The caller frees it. NULL if memory runs out. */
uint8_t *find_frame_roles(const struct profile *profile);

/* Whether roles in a stack with that frame could change if the profile had more stacks. */
enum frame_doubt {
	DOUBT_NONE = 0,
	DOUBT_WITH_PROGRAM = 1 << 0, /* only if the stack has a ROLE_PROGRAM too */
	DOUBT_ALWAYS = 1 << 1,
};

/* An enum frame_doubt for each frame, likewise. */
uint8_t *find_frame_doubts(const struct profile *profile);
