/* --focus and --ignore: regular expressions that choose samples by the functions in their stack. */
#pragma once

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "profctl/command_line.h"
#include "profile/profile.h"

typedef ARRAY(pcre2_code *) pattern_list;

struct patterns {
	pattern_list focus;  /* if there are any, some frame must match one */
	pattern_list ignore; /* no frame may match any */
};

flag_parser flag_pattern; /* pattern_list */

void patterns_release(struct patterns *patterns);

static inline bool has_patterns(const struct patterns *patterns)
{
	return patterns->focus.n || patterns->ignore.n;
}

/*
 * Drops the samples of @profile that fail. Their stacks are read from @witness, which is @profile
 * or has the same samples in the same order. -ELOOP if a pattern backtracks beyond PCRE2's limits.
 */
int apply_patterns(const struct patterns *patterns, const struct profile *witness,
		   struct profile *profile);
