/* Where in one function the samples fell. */
#pragma once

#include <jansson.h>

#include "analysis/ranking.h"
#include "debuginfo/source_versions.h"

struct annotation_options {
	struct source_version_options sources;
	size_t context;	 /* lines to show around each that has samples */
	bool by_address; /* even if there is source */
};

#define DEFAULT_CONTEXT 3

/*
 * The "sections" of annotate --json for @function of @tree, which was made of @profile: one for
 * each source file, or for each binary where there are no lines, the costliest first. Shares are of
 * the function's total. NULL if memory runs out.
 */
json_t *annotate(const struct profile *profile, const struct call_tree *tree,
		 const struct rank *function, const struct annotation_options *options,
		 struct notes *notes);
