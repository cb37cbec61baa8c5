/* The writers in the table of formats, a file each. */
#pragma once

#include "analysis/call_tree.h"
#include "format/format.h"

typedef int format_writer(const struct profile *profile, const struct format_options *options,
			  FILE *out);

format_writer write_callgrind, write_folded, write_gmon, write_otlp, write_perf_script, write_pprof,
	write_speedscope, write_svg;
