#include "managed/dotnet/assembly.h"

#include "base/reader.h"

enum {
	DOS_MAGIC = 0x5a4d,
	PE_MAGIC = 0x4550,
	PE32_PLUS_MAGIC = 0x20b,
	METADATA_MAGIC = 0x424a5342,
	CLI_DIRECTORY = 14,
	SECTION_BYTES = 40,
	MAX_SECTIONS = 96,
	MAX_STREAMS = 16,
	MAX_ROOT_BYTES = 1024,
	MAX_ROWS = 1 << 24,
	MAX_COLUMNS = 9,
	MAX_NESTING = 16,
	HAS_EXTRA_WORD = 0x40, /* among the heaps' flags */
};

/* clang-format off */
enum table {
	MODULE, TYPE_REF, TYPE_DEF, FIELD_PTR, FIELD, METHOD_PTR, METHOD_DEF, PARAM_PTR, PARAM,
	INTERFACE_IMPL, MEMBER_REF, CONSTANT, CUSTOM_ATTRIBUTE, FIELD_MARSHAL, DECL_SECURITY,
	CLASS_LAYOUT, FIELD_LAYOUT, STAND_ALONE_SIG, EVENT_MAP, EVENT_PTR, EVENT, PROPERTY_MAP,
	PROPERTY_PTR, PROPERTY, METHOD_SEMANTICS, METHOD_IMPL, MODULE_REF, TYPE_SPEC, IMPL_MAP,
	FIELD_RVA, ENC_LOG, ENC_MAP, ASSEMBLY, ASSEMBLY_PROCESSOR, ASSEMBLY_OS, ASSEMBLY_REF,
	ASSEMBLY_REF_PROCESSOR, ASSEMBLY_REF_OS, FILE_TABLE, EXPORTED_TYPE, MANIFEST_RESOURCE,
	NESTED_CLASS, GENERIC_PARAM, METHOD_SPEC, GENERIC_PARAM_CONSTRAINT,
};

/* What a column holds. 0 ends a row. */
enum column {
	U16 = 1, U32, STRING, GUID, BLOB,
	/* A row of one of several tables, with a tag that says which. */
	TYPE_DEF_OR_REF, HAS_CONSTANT, HAS_ATTRIBUTE, HAS_MARSHAL, HAS_SECURITY, MEMBER_PARENT,
	HAS_SEMANTICS, METHOD_DEF_OR_REF, FORWARDED, IMPLEMENTATION, ATTRIBUTE_TYPE, SCOPE,
	FIRST_ROW_COLUMN,
};

#define ROW(table) (FIRST_ROW_COLUMN + (table))
#define IN(table) (1ULL << (table))

/* Partition II, 24.2.6. */
static const struct {
	uint8_t tag_bits;
	uint64_t tables;
} tagged[FIRST_ROW_COLUMN] = {
	[TYPE_DEF_OR_REF] = { 2, IN(TYPE_DEF) | IN(TYPE_REF) | IN(TYPE_SPEC) },
	[HAS_CONSTANT] = { 2, IN(FIELD) | IN(PARAM) | IN(PROPERTY) },
	[HAS_ATTRIBUTE] = { 5, IN(METHOD_DEF) | IN(FIELD) | IN(TYPE_REF) | IN(TYPE_DEF) | IN(PARAM) |
		IN(INTERFACE_IMPL) | IN(MEMBER_REF) | IN(MODULE) | IN(DECL_SECURITY) | IN(PROPERTY) |
		IN(EVENT) | IN(STAND_ALONE_SIG) | IN(MODULE_REF) | IN(TYPE_SPEC) | IN(ASSEMBLY) |
		IN(ASSEMBLY_REF) | IN(FILE_TABLE) | IN(EXPORTED_TYPE) | IN(MANIFEST_RESOURCE) |
		IN(GENERIC_PARAM) | IN(GENERIC_PARAM_CONSTRAINT) | IN(METHOD_SPEC) },
	[HAS_MARSHAL] = { 1, IN(FIELD) | IN(PARAM) },
	[HAS_SECURITY] = { 2, IN(TYPE_DEF) | IN(METHOD_DEF) | IN(ASSEMBLY) },
	[MEMBER_PARENT] = { 3, IN(TYPE_DEF) | IN(TYPE_REF) | IN(MODULE_REF) | IN(METHOD_DEF) |
		IN(TYPE_SPEC) },
	[HAS_SEMANTICS] = { 1, IN(EVENT) | IN(PROPERTY) },
	[METHOD_DEF_OR_REF] = { 1, IN(METHOD_DEF) | IN(MEMBER_REF) },
	[FORWARDED] = { 1, IN(FIELD) | IN(METHOD_DEF) },
	[IMPLEMENTATION] = { 2, IN(FILE_TABLE) | IN(ASSEMBLY_REF) | IN(EXPORTED_TYPE) },
	[ATTRIBUTE_TYPE] = { 3, IN(METHOD_DEF) | IN(MEMBER_REF) },
	[SCOPE] = { 2, IN(MODULE) | IN(MODULE_REF) | IN(ASSEMBLY_REF) | IN(TYPE_REF) },
};

/* Partition II, 22. Only four tables are read, but each begins where the one before ends. */
static const uint8_t columns[NESTED_CLASS + 1][MAX_COLUMNS + 1] = {
	[MODULE] = { U16, STRING, GUID, GUID, GUID },
	[TYPE_REF] = { SCOPE, STRING, STRING },
	[TYPE_DEF] = { U32, STRING, STRING, TYPE_DEF_OR_REF, ROW(FIELD), ROW(METHOD_DEF) },
	[FIELD_PTR] = { ROW(FIELD) },
	[FIELD] = { U16, STRING, BLOB },
	[METHOD_PTR] = { ROW(METHOD_DEF) },
	[METHOD_DEF] = { U32, U16, U16, STRING, BLOB, ROW(PARAM) },
	[PARAM_PTR] = { ROW(PARAM) },
	[PARAM] = { U16, U16, STRING },
	[INTERFACE_IMPL] = { ROW(TYPE_DEF), TYPE_DEF_OR_REF },
	[MEMBER_REF] = { MEMBER_PARENT, STRING, BLOB },
	[CONSTANT] = { U16, HAS_CONSTANT, BLOB },
	[CUSTOM_ATTRIBUTE] = { HAS_ATTRIBUTE, ATTRIBUTE_TYPE, BLOB },
	[FIELD_MARSHAL] = { HAS_MARSHAL, BLOB },
	[DECL_SECURITY] = { U16, HAS_SECURITY, BLOB },
	[CLASS_LAYOUT] = { U16, U32, ROW(TYPE_DEF) },
	[FIELD_LAYOUT] = { U32, ROW(FIELD) },
	[STAND_ALONE_SIG] = { BLOB },
	[EVENT_MAP] = { ROW(TYPE_DEF), ROW(EVENT) },
	[EVENT_PTR] = { ROW(EVENT) },
	[EVENT] = { U16, STRING, TYPE_DEF_OR_REF },
	[PROPERTY_MAP] = { ROW(TYPE_DEF), ROW(PROPERTY) },
	[PROPERTY_PTR] = { ROW(PROPERTY) },
	[PROPERTY] = { U16, STRING, BLOB },
	[METHOD_SEMANTICS] = { U16, ROW(METHOD_DEF), HAS_SEMANTICS },
	[METHOD_IMPL] = { ROW(TYPE_DEF), METHOD_DEF_OR_REF, METHOD_DEF_OR_REF },
	[MODULE_REF] = { STRING },
	[TYPE_SPEC] = { BLOB },
	[IMPL_MAP] = { U16, FORWARDED, STRING, ROW(MODULE_REF) },
	[FIELD_RVA] = { U32, ROW(FIELD) },
	[ENC_LOG] = { U32, U32 },
	[ENC_MAP] = { U32 },
	[ASSEMBLY] = { U32, U16, U16, U16, U16, U32, BLOB, STRING, STRING },
	[ASSEMBLY_PROCESSOR] = { U32 },
	[ASSEMBLY_OS] = { U32, U32, U32 },
	[ASSEMBLY_REF] = { U16, U16, U16, U16, U32, BLOB, STRING, STRING, BLOB },
	[ASSEMBLY_REF_PROCESSOR] = { U32, ROW(ASSEMBLY_REF) },
	[ASSEMBLY_REF_OS] = { U32, U32, U32, ROW(ASSEMBLY_REF) },
	[FILE_TABLE] = { U32, STRING, BLOB },
	[EXPORTED_TYPE] = { U32, U32, STRING, STRING, IMPLEMENTATION },
	[MANIFEST_RESOURCE] = { U32, U32, STRING, IMPLEMENTATION },
	[NESTED_CLASS] = { ROW(TYPE_DEF), ROW(TYPE_DEF) },
};

enum { MODULE_NAME = 1 };
enum { TYPE_FLAGS, TYPE_NAME, TYPE_NAMESPACE, TYPE_FIRST_METHOD = 5 };
enum { METHOD_NAME = 3 };
enum { NESTED_TYPE, ENCLOSING_TYPE };
/* clang-format on */

struct pe_file {
	struct memory *memory;
	uint64_t start, sections;
	size_t n_sections;
	bool is_mapped;
};

/* It has failed if the bytes were not there. */
static struct reader fetch(struct memory *memory, uint64_t address, void *buffer, size_t size)
{
	struct reader reader = reader_over(buffer, size);
	if (!memory_read(memory, address, buffer, size))
		reader_fail(&reader);
	return reader;
}

static uint64_t uint_at(struct reader *reader, uint64_t position, size_t size)
{
	reader_seek(reader, position);
	return reader_uint(reader, size);
}

/* 0 if it is in no section. */
static uint64_t locate(const struct pe_file *file, uint64_t rva)
{
	for (size_t i = 0; i < MIN(file->n_sections, MAX_SECTIONS); i++) {
		uint8_t bytes[SECTION_BYTES];
		struct reader section = fetch(file->memory, file->sections + i * sizeof(bytes),
					      bytes, sizeof(bytes));
		uint64_t within = rva - uint_at(&section, 12, 4), size = reader_uint(&section, 4);
		if (within < size)
			return file->start +
			       (file->is_mapped ? rva : reader_uint(&section, 4) + within);
	}
	return 0;
}

/* Returns its address, or 0. */
static uint64_t find_metadata(struct pe_file file, uint64_t *ret_size)
{
	uint8_t bytes[256];
	struct reader in = fetch(file.memory, file.start, bytes, 64);
	if (reader_uint(&in, 2) != DOS_MAGIC)
		return 0;
	uint64_t header = file.start + uint_at(&in, 60, 4);
	in = fetch(file.memory, header, bytes, sizeof(bytes));
	if (reader_uint(&in, 4) != PE_MAGIC)
		return 0;
	file.n_sections = uint_at(&in, 6, 2);
	file.sections = header + 24 + uint_at(&in, 20, 2);
	uint64_t directories = uint_at(&in, 24, 2) == PE32_PLUS_MAGIC ? 136 : 120;
	uint64_t cli = locate(&file, uint_at(&in, directories + 8ULL * CLI_DIRECTORY, 4));
	in = fetch(file.memory, cli, bytes, 16);
	*ret_size = uint_at(&in, 12, 4);
	return in.failed ? 0 : locate(&file, uint_at(&in, 8, 4));
}

static size_t column_bytes(const struct assembly *assembly, unsigned column)
{
	if (column <= U32)
		return column == U16 ? 2 : 4;
	if (column <= BLOB)
		return assembly->heap_flags >> (column - STRING) & 1 ? 4 : 2;
	if (column >= FIRST_ROW_COLUMN)
		return assembly->n_rows[column - FIRST_ROW_COLUMN] >> 16 ? 4 : 2;
	for (uint64_t tables = tagged[column].tables; tables; tables &= tables - 1)
		if (assembly->n_rows[__builtin_ctzll(tables)] >> (16 - tagged[column].tag_bits))
			return 4;
	return 2;
}

static bool find_tables(struct assembly *assembly, uint64_t start, uint64_t size)
{
	uint8_t bytes[24 + 4 * N_METADATA_TABLES + 4];
	struct reader in = fetch(assembly->memory, start, bytes, MIN(size, sizeof(bytes)));
	assembly->heap_flags = uint_at(&in, 6, 1);
	uint64_t present = uint_at(&in, 8, 8);
	reader_seek(&in, 24);
	for (size_t i = 0; i < N_METADATA_TABLES; i++)
		if (present >> i & 1 && (assembly->n_rows[i] = reader_uint(&in, 4)) > MAX_ROWS)
			return false;
	reader_bytes(&in, assembly->heap_flags & HAS_EXTRA_WORD ? 4 : 0);
	uint64_t used = in.position;
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++) {
		for (const uint8_t *column = columns[i]; *column; column++)
			assembly->row_bytes[i] += column_bytes(assembly, *column);
		assembly->tables[i] = start + used;
		used += (uint64_t)assembly->n_rows[i] * assembly->row_bytes[i];
	}
	/* With those pointers, a type's methods are not in a row. */
	return !in.failed && used <= size && !assembly->n_rows[METHOD_PTR];
}

bool assembly_open(struct memory *memory, uint64_t start, bool is_mapped, struct assembly *ret)
{
	*ret = (struct assembly){ .memory = memory };
	uint64_t size = 0, tables = 0, tables_size = 0;
	uint64_t root =
		find_metadata((struct pe_file){ memory, start, .is_mapped = is_mapped }, &size);
	uint8_t bytes[MAX_ROOT_BYTES];
	struct reader in = fetch(memory, root, bytes, MIN(size, sizeof(bytes)));
	if (reader_uint(&in, 4) != METADATA_MAGIC)
		return false;
	size_t n_streams = uint_at(&in, 18 + uint_at(&in, 12, 4), 2);
	for (size_t i = 0; i < MIN(n_streams, MAX_STREAMS); i++) {
		uint64_t offset = reader_uint(&in, 4), stream_size = reader_uint(&in, 4);
		const char *name = reader_string(&in);
		if (!name || offset + stream_size > size)
			return false;
		reader_bytes(&in, -in.position % 4);
		if (strcmp(name, "#Strings") == 0) {
			ret->strings = root + offset;
			ret->strings_end = ret->strings + stream_size;
		} else if (strcmp(name, "#~") == 0 || strcmp(name, "#-") == 0) {
			tables = root + offset;
			tables_size = stream_size;
		}
	}
	return ret->strings && find_tables(ret, tables, tables_size);
}

struct row {
	uint32_t values[MAX_COLUMNS];
};

static bool read_row(const struct assembly *assembly, enum table table, uint32_t number,
		     struct row *ret)
{
	if (number - 1 >= assembly->n_rows[table])
		return false;
	uint8_t bytes[sizeof(ret->values)];
	uint64_t size = assembly->row_bytes[table];
	struct reader in =
		fetch(assembly->memory, assembly->tables[table] + (number - 1) * size, bytes, size);
	*ret = (struct row){ 0 };
	for (size_t i = 0; columns[table][i]; i++)
		ret->values[i] = reader_uint(&in, column_bytes(assembly, columns[table][i]));
	return !in.failed;
}

/* Adds @after too, unless the string is empty. */
static bool add_string(const struct assembly *assembly, uint32_t index, const char *after,
		       struct name *name)
{
	char piece[64];
	size_t size = name->size;
	for (uint64_t at = assembly->strings + index; name->size < sizeof(name->bytes);
	     at += sizeof(piece)) {
		size_t n = MIN(assembly->strings_end - at, sizeof(piece));
		if (at >= assembly->strings_end || !memory_read(assembly->memory, at, piece, n))
			return false;
		name_add(name, piece, strnlen(piece, n));
		if (strnlen(piece, n) < n)
			break;
	}
	if (name->size > size)
		name_add_string(name, after);
	return true;
}

/* The table is sorted by the nested type. Returns 0 if it is not there. */
static uint32_t find_enclosing(const struct assembly *assembly, uint32_t type)
{
	struct row row;
	for (uint32_t low = 1, high = assembly->n_rows[NESTED_CLASS] + 1; low < high;) {
		uint32_t middle = (low + high) / 2;
		if (!read_row(assembly, NESTED_CLASS, middle, &row))
			break;
		if (row.values[NESTED_TYPE] == type)
			return row.values[ENCLOSING_TYPE];
		if (row.values[NESTED_TYPE] < type)
			low = middle + 1;
		else
			high = middle;
	}
	return 0;
}

static bool add_type(const struct assembly *assembly, uint32_t type, struct name *name)
{
	enum {
		NESTED_VISIBILITIES = 6
	};
	struct row types[MAX_NESTING];
	size_t n = 0;
	for (;; type = find_enclosing(assembly, type)) {
		if (n == MAX_NESTING || !read_row(assembly, TYPE_DEF, type, &types[n]))
			return false;
		if (!(types[n++].values[TYPE_FLAGS] & NESTED_VISIBILITIES))
			break;
	}
	while (n--)
		if (!add_string(assembly, types[n].values[TYPE_NAMESPACE], ".", name) ||
		    !add_string(assembly, types[n].values[TYPE_NAME], ".", name))
			return false;
	return true;
}

/* A type's methods end where the next one's begin. */
static bool is_method_of(const struct assembly *assembly, uint32_t type, uint32_t method)
{
	struct row row;
	if (!read_row(assembly, TYPE_DEF, type, &row) || method < row.values[TYPE_FIRST_METHOD])
		return false;
	return type == assembly->n_rows[TYPE_DEF] ||
	       (read_row(assembly, TYPE_DEF, type + 1, &row) &&
		method < row.values[TYPE_FIRST_METHOD]);
}

bool assembly_name_method(const struct assembly *assembly, uint32_t type, uint32_t method,
			  struct found_frame *ret)
{
	struct row row;
	return is_method_of(assembly, type, method) && add_type(assembly, type, &ret->name) &&
	       read_row(assembly, METHOD_DEF, method, &row) &&
	       add_string(assembly, row.values[METHOD_NAME], "", &ret->name) &&
	       read_row(assembly, MODULE, 1, &row) &&
	       add_string(assembly, row.values[MODULE_NAME], "", &ret->file);
}
