/*
 * --focus and --ignore choose samples by the functions in their stack. A pattern is a function's
 * name as any report shows it, or a regular expression for that name or for the bare one.
 * They see a runtime's own frames, and also the names that --frames program gives to its work, so
 * that option never changes which samples are chosen.
 */
#pragma once

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "analysis/functions/function_set.h"
#include "base/error.h"
#include "profile/selector.h"

struct pattern {
	const char *text; /* borrowed */
	pcre2_code *code; /* NULL for a name that is no regular expression, as operator[] is not */
};

/* -EINVAL if @text is neither. */
int pattern_compile(const char *text, struct pattern *ret, struct error *error);

/* For CLEANUP(pattern_release). */
static inline void pattern_release_cleanup(struct pattern *pattern)
{
	pcre2_code_free(pattern->code);
}

/* Whether it matches function @id in a frame of @kind, or -ENOMEM, or -ELOOP as below. */
int pattern_match(const struct pattern *pattern, const struct function_set *set, uint32_t id,
		  enum frame_kind kind);

/* The same for a @name that has no file. */
int pattern_match_name(const struct pattern *pattern, const char *name);

struct patterns {
	selector_strings focus;		/* if there are any, some frame must match one */
	selector_strings ignore;	/* no frame may match any */
	const struct profile *named_by; /* for the base of a comparison: the other side */
};

static inline bool has_patterns(const struct patterns *patterns)
{
	return patterns->focus.n || patterns->ignore.n;
}

/*
 * Drops the samples of @profile that fail. Their stacks are also read from @expanded, which is
 * @profile or has the same samples in the same order. -ELOOP if a pattern backtracks beyond PCRE2's
 * limits. -ENOMEM comes without a message.
 */
int apply_patterns(const struct patterns *patterns, const struct profile *expanded,
		   struct profile *profile, struct error *error);
