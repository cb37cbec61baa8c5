#include "format/pprof/tables.h"

#include <inttypes.h>

#include "analysis/frames.h"

enum {
	MAX_RECORDS = 1 << 24,	     /* in one table */
	MAX_STRING_BYTES = 16 * KIB, /* a longer one is cut */
};

void pprof_tables_release_cleanup(struct pprof_tables *tables)
{
	ARRAY_RELEASE(&tables->strings);
	INTERNED_RELEASE(&tables->mapping_ids);
	INTERNED_RELEASE(&tables->function_ids);
	INTERNED_RELEASE(&tables->location_ids);
	ARRAY_RELEASE(&tables->mappings);
	ARRAY_RELEASE(&tables->functions);
	ARRAY_RELEASE(&tables->locations);
	ARRAY_RELEASE(&tables->frames);
}

int pprof_string(const struct pprof_tables *tables, uint64_t index)
{
	return index < tables->strings.n ? (int)tables->strings.items[index] : -EBADMSG;
}

/* After a failure the index is fit only to release, as is the case for find_id(). */
static int define_id(id_index *index, uint64_t id)
{
	size_t n = index->n;
	if (n == MAX_RECORDS)
		return -EFBIG;
	int dense = INTERN(index, &id);
	if (dense < 0)
		return dense;
	return id && (size_t)dense == n ? 0 : -EBADMSG;
}

static int find_id(id_index *index, uint64_t id)
{
	int n = (int)index->n, dense = INTERN(index, &id);
	return dense < n ? dense : -EBADMSG;
}

int pprof_location(struct pprof_tables *tables, uint64_t id)
{
	return find_id(&tables->location_ids, id);
}

static int read_string(struct pprof_tables *tables, struct reader body)
{
	if (tables->strings.n == MAX_RECORDS)
		return -EFBIG;
	const char *text = (const char *)body.data;
	int id = string_table_add(&tables->profile->strings, text,
				  strnlen(text, MIN(body.size, MAX_STRING_BYTES)));
	return id < 0 ? id : ARRAY_PUSH(&tables->strings, id);
}

static int read_mapping(struct pprof_tables *tables, struct reader body)
{
	uint64_t values[N_MAPPING_FIELDS];
	if (!read_numbers(body, values, N_MAPPING_FIELDS))
		return -EBADMSG;
	int path = pprof_string(tables, values[MAPPING_PATH]);
	int build_id = pprof_string(tables, values[MAPPING_BUILD_ID]);
	if (path < 0 || build_id < 0)
		return -EBADMSG;
	struct profile_file file = { .path = path, .build_id = build_id };
	int id = INTERN(&tables->profile->files, &file);
	if (id < 0)
		return id;
	struct pprof_mapping mapping = {
		.start = values[MAPPING_START],
		.offset = values[MAPPING_OFFSET],
		.file = id,
		.is_kernel = strncmp(profile_string(tables->profile, path), "[kernel",
				     strlen("[kernel")) == 0,
	};
	return define_id(&tables->mapping_ids, values[MAPPING_ID])
		       ?: ARRAY_PUSH(&tables->mappings, mapping);
}

static int read_function(struct pprof_tables *tables, struct reader body)
{
	uint64_t values[N_FUNCTION_FIELDS];
	if (!read_numbers(body, values, N_FUNCTION_FIELDS))
		return -EBADMSG;
	int name = pprof_string(tables, values[FUNCTION_NAME]);
	int system_name = pprof_string(tables, values[FUNCTION_SYSTEM_NAME]);
	int source = pprof_string(tables, values[FUNCTION_SOURCE]);
	if (name < 0 || system_name < 0 || source < 0)
		return -EBADMSG;
	const char *marked = profile_string(tables->profile, system_name);
	struct profile_frame frame = {
		.name = name ?: system_name,
		.source = source,
		.flags = source ? FRAME_OWN_SOURCE : 0,
		.kind = kind_from_name(marked, &(size_t){ strlen(marked) }),
	};
	return define_id(&tables->function_ids, values[FUNCTION_ID])
		       ?: ARRAY_PUSH(&tables->functions, frame);
}

/* Whether @frame's name is only its file's and an offset, as profd's own pprof files have it. */
static bool is_unnamed(const struct profile *profile, const struct profile_frame *frame)
{
	const char *name = profile_string(profile, frame->name);
	const char *file = basename(frame_path(profile, frame));
	size_t length = strlen(file);
	return strncmp(name, file, length) == 0 && strncmp(name + length, "+0x", 3) == 0;
}

/* @frame has its name, and gets its place. */
static int add_frame(struct pprof_tables *tables, struct profile_frame frame,
		     const struct pprof_mapping *mapping, uint64_t address)
{
	if (tables->frames.n == MAX_RECORDS)
		return -EFBIG;
	frame.file = mapping->file;
	if (is_unnamed(tables->profile, &frame))
		frame.flags |= FRAME_UNNAMED;
	if (mapping->is_kernel)
		frame.kind = FRAME_KERNEL;
	/* Elsewhere it is an address at run time, from which the file's own cannot be had. */
	if (mapping->file && !mapping->start && !mapping->offset && frame.kind != FRAME_KERNEL)
		frame.address = address;
	int id = profile_add_frame(tables->profile, &frame);
	return id < 0 ? id : ARRAY_PUSH(&tables->frames, id);
}

static int add_unnamed_frame(struct pprof_tables *tables, const struct pprof_mapping *mapping,
			     uint64_t address)
{
	struct profile *profile = tables->profile;
	const char *file =
		basename(profile_string(profile, profile->files.items[mapping->file].path));
	char name[300];
	snprintf(name, sizeof(name), "%.255s%s0x%" PRIx64, file, *file ? "+" : "",
		 address - mapping->start + mapping->offset);
	int id = profile_add_string(profile, name);
	struct profile_frame frame = { .name = id, .flags = FRAME_UNNAMED };
	return id < 0 ? id : add_frame(tables, frame, mapping, address);
}

static int read_location(struct pprof_tables *tables, struct reader body)
{
	uint64_t values[N_LOCATION_FIELDS], line[N_LINE_FIELDS];
	if (!read_numbers(body, values, N_LOCATION_FIELDS))
		return -EBADMSG;
	struct pprof_mapping mapping = { 0 };
	if (values[LOCATION_MAPPING]) {
		int id = find_id(&tables->mapping_ids, values[LOCATION_MAPPING]);
		if (id < 0)
			return id;
		mapping = tables->mappings.items[id];
	}

	/* Every line but the last is inlined into the next. */
	size_t first = tables->frames.n, n_lines = 0;
	struct field field;
	for (struct reader ahead = body; next_field(&ahead, &field);)
		n_lines += field.number == LOCATION_LINE;
	int err = n_lines ? 0 : add_unnamed_frame(tables, &mapping, values[LOCATION_ADDRESS]);
	while (err == 0 && next_field(&body, &field)) {
		if (field.number != LOCATION_LINE)
			continue;
		if (!read_numbers(field.body, line, N_LINE_FIELDS))
			return -EBADMSG;
		int function = find_id(&tables->function_ids, line[LINE_FUNCTION]);
		if (function < 0)
			return function;
		struct profile_frame frame = tables->functions.items[function];
		frame.line = line[LINE_NUMBER] <= UINT32_MAX ? line[LINE_NUMBER] : 0;
		if (--n_lines)
			frame.kind = FRAME_INLINED;
		err = add_frame(tables, frame, &mapping, values[LOCATION_ADDRESS]);
	}
	struct pprof_location location = { .first = first, .n = tables->frames.n - first };
	return err ?: define_id(&tables->location_ids, values[LOCATION_ID])
		   ?: ARRAY_PUSH(&tables->locations, location);
}

int pprof_tables_read(struct pprof_tables *tables, struct reader file)
{
	/* Fields come in any order, so each table takes a pass, after those that it refers to. */
	static const struct {
		unsigned field;
		int (*read)(struct pprof_tables *tables, struct reader body);
	} passes[] = {
		{ PPROF_STRING, read_string },
		{ PPROF_MAPPING, read_mapping },
		{ PPROF_FUNCTION, read_function },
		{ PPROF_LOCATION, read_location },
	};
	for (size_t i = 0; i < ARRAY_SIZE(passes); i++) {
		struct reader rest = file;
		for (struct field field; next_field(&rest, &field);) {
			int err = field.number == passes[i].field
					  ? passes[i].read(tables, field.body)
					  : 0;
			if (err < 0)
				return err;
		}
		if (rest.failed || !tables->strings.n || tables->strings.items[0])
			return -EBADMSG;
	}
	return 0;
}
