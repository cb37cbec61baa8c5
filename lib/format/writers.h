/* The writers in the table of formats, a file each. */
#pragma once

#include "analysis/call_tree.h"
#include "format/format.h"

typedef int format_writer(const struct profile *profile, const struct format_options *options,
			  FILE *out);

format_writer write_callgrind, write_folded, write_gmon, write_html, write_otlp, write_perf_script,
	write_pprof, write_speedscope, write_svg;

/* The tree that a flame graph shows. */
static inline struct call_tree_options graph_shape(const struct format_options *options)
{
	return (struct call_tree_options){
		.keys = options->keys,
		/* A deploy may move a file, and its functions are still the same. */
		.identity = options->base ? CALLS_BY_NAME : CALLS_BY_NAME_AND_FILE,
		.style = TEXT_LINE,
	};
}
