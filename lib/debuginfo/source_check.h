/* Whether a source file is the one that was compiled, as far as its binary's DWARF can tell. */
#pragma once

#include "debuginfo/source_map.h"
#include "debuginfo/source_text.h"

enum checksum_verdict {
	CHECKSUM_ABSENT,
	CHECKSUM_AGREES,
	CHECKSUM_DIFFERS,
};

enum checksum_verdict check_source_checksum(const struct source_map *map, const char *path,
					    const struct source_text *text);

/* Whether a token starts or ends at each column of @path that @map has code for. */
bool source_fits_columns(const struct source_map *map, const char *path,
			 const struct source_text *text);
