/* How good the stacks of each group of samples are. All counts are of samples, or their frames. */
#pragma once

#include <jansson.h>

#include "analysis/sample_groups.h"

struct stack_quality {
	uint32_t group;
	uint64_t samples;
	uint64_t truncated;
	uint64_t frames;
	uint64_t unnamed; /* the innermost frame has no symbol */
	uint64_t by_method[N_FRAME_METHODS];
	json_t *by_reason; /* for a truncation: an object of counts, or NULL */
	uint64_t by_gap[N_FRAME_GAPS + 1];
};

typedef ARRAY(struct stack_quality) stack_qualities;

/* The largest group comes first. *@ret starts zeroed, and is released in any case. 0 or -ENOMEM. */
int measure_stacks(const struct profile *profile, const struct sample_groups *groups,
		   stack_qualities *ret);

/* For CLEANUP(stack_qualities_release). */
void stack_qualities_release_cleanup(stack_qualities *qualities);
