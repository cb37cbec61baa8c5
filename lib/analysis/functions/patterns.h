/*
 * --focus and --ignore choose samples by the functions in their stack. A pattern is a function's
 * name as any report shows it, or a regular expression for that name or for the bare one.
 */
#pragma once

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "analysis/functions/function_set.h"
#include "profctl/cli/command_line.h"

struct pattern {
	const char *text; /* borrowed */
	pcre2_code *code; /* NULL for a name that is no regular expression, as operator[] is not */
};

typedef ARRAY(struct pattern) pattern_list;

struct patterns {
	pattern_list focus;  /* if there are any, some frame must match one */
	pattern_list ignore; /* no frame may match any */
	const struct profile
		*later; /* for the base of a comparison: the side that gives the names */
};

flag_parser flag_pattern; /* pattern_list */

void patterns_release(struct patterns *patterns);

/* Whether one of @list matches function @id in a frame of @kind, or -ENOMEM, or -ELOOP as below. */
int patterns_match(const pattern_list *list, const struct function_set *set, uint32_t id,
		   enum frame_kind kind);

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
