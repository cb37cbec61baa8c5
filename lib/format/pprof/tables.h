/* The tables of a pprof file that its samples refer to, turned into records of a profile. */
#pragma once

#include "format/input.h"
#include "format/pprof/fields.h"
#include "format/protobuf.h"

typedef INTERNED(uint64_t) id_index; /* from the file's ids to dense ones */

struct pprof_location {
	uint32_t first; /* in frames */
	uint32_t n;
};

struct pprof_mapping {
	uint64_t start;
	uint64_t offset;
	uint32_t file;
	bool is_kernel;
};

struct pprof_tables {
	struct profile *profile;
	ARRAY(uint32_t) strings;
	id_index mapping_ids, function_ids, location_ids;
	ARRAY(struct pprof_mapping) mappings;
	ARRAY(struct profile_frame) functions;
	ARRAY(struct pprof_location) locations;
	ARRAY(uint32_t) frames; /* of each location, innermost first */
};

/* *@tables is zeroed but for its profile, and is released in any case. Errors as in input.h. */
int pprof_tables_read(struct pprof_tables *tables, struct reader file);

/* For CLEANUP(pprof_tables_release). */
void pprof_tables_release_cleanup(struct pprof_tables *tables);

/* The profile's string, and the index in locations, for a number of the file; or -EBADMSG. */
int pprof_string(const struct pprof_tables *tables, uint64_t index);
int pprof_location(struct pprof_tables *tables, uint64_t id);
