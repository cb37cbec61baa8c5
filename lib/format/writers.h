/* The writers in the table of formats, a file each. */
#pragma once

#include "format/format.h"

int write_folded(const struct profile *profile, const struct format_options *options, FILE *out);
int write_svg(const struct profile *profile, const struct format_options *options, FILE *out);
