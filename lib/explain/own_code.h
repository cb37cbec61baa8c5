/* Whether a frame is code that the program's authors would look at, or what it stands on. */
#pragma once

#include "profile/profile.h"

enum code_owner {
	CODE_NOBODY, /* it has no name, stands for other frames, or only starts the program */
	CODE_LIBRARY,
	CODE_OWN,
};

enum code_owner whose_code(const struct profile *profile, const struct profile_frame *frame);
