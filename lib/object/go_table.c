#include "object/go_table.h"

#include "base/intern.h"
#include "object/go_layout.h"

enum {
	MAX_RECORD_SIZE = 64,
	MAX_SP_TABLE_BYTES = 16 * KIB,
	MAX_REFILLS = 1 << 18,	   /* of a cursor: a real table is mostly in order */
	MAX_KEPT_BYTES = 64 * MIB, /* of names, and again of stack pointer tables */
};

struct entry {
	uint32_t start; /* from the table's base */
	uint32_t name;
	uint32_t sp_table; /* 0 for none */
	uint32_t flags;
};

struct go_table {
	uint64_t base;
	uint8_t code_unit;	     /* the bytes of the smallest instruction */
	ARRAY(struct entry) entries; /* and one more, which starts where the last function ends */
	ARRAY(char) names;
	ARRAY(uint8_t) sp_tables;
};

/* The table of a large program has tens of megabytes, so each part is read through a cursor. */
enum part {
	PART_INDEX,
	PART_RECORDS,
	PART_NAMES,
	PART_STEPS,
	N_PARTS
};

struct loader {
	struct go_table *table;
	struct go_layout layout;
	struct cursor *parts;
	INTERNED(uint32_t) sp_offsets; /* functions share tables: those copied so far... */
	ARRAY(uint32_t) sp_copies;     /* ...and where to */
};

/* @size bytes from @offset in the table, or fewer if it ends. */
static struct reader loader_at(struct loader *loader, enum part part, uint64_t offset, size_t size)
{
	struct reader reader = cursor_at(&loader->parts[part], offset, size);
	reader.size = MIN(reader.size, size);
	return reader;
}

static bool is_out_of_order(const struct loader *loader)
{
	for (int part = 0; part < N_PARTS; part++)
		if (loader->parts[part].n_refills > MAX_REFILLS)
			return true;
	return false;
}

/* Returns the place of the copy, or 0 if there is none to be had. */
static int copy_sp_table(struct loader *loader, uint32_t offset)
{
	if (!offset)
		return 0;
	int id = INTERN(&loader->sp_offsets, &offset);
	if (id < 0)
		return id;
	if ((size_t)id < loader->sp_copies.n)
		return (int)loader->sp_copies.items[id];

	struct reader steps = loader_at(loader, PART_STEPS, loader->layout.pc_tables + offset,
					MAX_SP_TABLE_BYTES);
	int64_t value = 0;
	uint64_t units = 0;
	for (bool first = true; go_next_step(&steps, first, &value, &units);)
		first = false;

	/* What is cut off here reads as an error later. */
	__auto_type copies = &loader->table->sp_tables;
	size_t place = copies->n;
	if (place + steps.position > MAX_KEPT_BYTES)
		return -E2BIG;
	if (ARRAY_RESERVE(copies, steps.position + 1) < 0 ||
	    ARRAY_PUSH(&loader->sp_copies, place) < 0)
		return -ENOMEM;
	memcpy(copies->items + place, steps.data, steps.position);
	copies->n += steps.position;
	if (steps.failed)
		loader->sp_copies.items[id] = 0;
	return (int)loader->sp_copies.items[id];
}

static int copy_name(struct loader *loader, uint32_t offset)
{
	struct reader rest =
		loader_at(loader, PART_NAMES, loader->layout.names + offset, MAX_GO_NAME_LENGTH);
	const char *name = (const char *)rest.data;
	size_t length = strnlen(name, rest.size);
	__auto_type names = &loader->table->names;
	size_t place = names->n;
	if (place + length > MAX_KEPT_BYTES)
		return -E2BIG;
	if (ARRAY_RESERVE(names, length + 1) < 0)
		return -ENOMEM;
	memcpy(names->items + place, name, length);
	names->items[place + length] = '\0';
	names->n += length + 1;
	return (int)place;
}

/* Before Go 1.17 the table has no flags, and the runtime knew these functions by heart. */
static uint32_t flags_by_name(const char *name)
{
	static const char *const writers[] = {
		"mcall",
		"morestack",
		"systemstack",
		"asmcgocall",
		"gogo",
		"jmpdefer",
		"clone",
		"nanotime1",
		"walltime1",
		"cgocallback",
		"cgocallback_gofunc",
	};
	static const char package[] = "runtime.";
	if (strncmp(name, package, strlen(package)) != 0)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(writers); i++)
		if (strcmp(name + strlen(package), writers[i]) == 0)
			return GO_WRITES_SP;
	return 0;
}

static int read_record(struct loader *loader, uint64_t offset, uint64_t entry_point,
		       struct entry *entry)
{
	const struct go_layout *layout = &loader->layout;
	struct reader record =
		loader_at(loader, PART_RECORDS, layout->records + offset, MAX_RECORD_SIZE);
	struct go_record fields = go_record_read(layout, &record);
	if (record.failed || fields.entry_point != entry_point)
		return -EBADMSG;

	int name = copy_name(loader, fields.name);
	int sp_table = copy_sp_table(loader, fields.sp_table);
	if (name < 0 || sp_table < 0)
		return MIN(name, sp_table);
	entry->name = name;
	entry->sp_table = sp_table;
	entry->flags = fields.flags & GO_WRITES_SP;
	if (!go_entries_are_offsets(layout))
		entry->flags |= flags_by_name(loader->table->names.items + name);
	return 0;
}

static int read_functions(struct loader *loader)
{
	const struct go_layout *layout = &loader->layout;
	struct go_table *table = loader->table;
	size_t pair_size = 2 * layout->entry_size;
	if (!loader_at(loader, PART_INDEX, layout->index + layout->n_functions * pair_size, 1).size)
		return -EBADMSG;
	if (ARRAY_RESERVE(&table->entries, layout->n_functions + 1) < 0 ||
	    ARRAY_PUSH(&table->sp_tables, 0) < 0)
		return -ENOMEM;

	uint64_t previous = 0;
	for (size_t i = 0; i <= layout->n_functions; i++) {
		struct reader index =
			loader_at(loader, PART_INDEX, layout->index + i * pair_size, pair_size);
		uint64_t entry_point = reader_uint(&index, layout->entry_size);
		uint64_t address = layout->text_address + entry_point;
		if (i == 0)
			table->base = address;
		if (index.failed || address < previous || address - table->base > UINT32_MAX ||
		    is_out_of_order(loader))
			return -EBADMSG;
		previous = address;

		struct entry entry = { .start = address - table->base };
		if (i < layout->n_functions) {
			uint64_t offset = reader_uint(&index, layout->entry_size);
			int err = read_record(loader, offset, entry_point, &entry);
			if (err < 0)
				return err;
		}
		table->entries.items[table->entries.n++] = entry;
	}
	return 0;
}

int go_table_load(const struct object_file *file, struct go_table **ret)
{
	struct image image;
	image_init(&image, file);
	struct loader loader = { 0 };
	int err = go_layout_find(&image, &loader.layout);
	if (err < 0)
		return err;

	CLEANUP(go_table_free) struct go_table *table = calloc(1, sizeof(*table));
	CLEANUP(free) struct cursor *parts = calloc(N_PARTS, sizeof(*parts));
	if (!table || !parts)
		return -ENOMEM;
	table->code_unit = image.machine->smallest_instruction;
	loader.table = table;
	loader.parts = parts;

	struct file_range range = loader.layout.range;
	struct byte_source source = image.source;
	CLEANUP(free) uint8_t *copy = NULL;
	if (go_layout_needs_relocation(&image, &loader.layout)) {
		source.memory = copy = go_layout_copy(&image, &loader.layout, &source.memory_size);
		if (!copy)
			return -ENOMEM;
		range.offset = 0;
	}
	for (int part = 0; part < N_PARTS; part++)
		cursor_open(&parts[part], &source, range.offset, range.size);

	err = read_functions(&loader);
	INTERNED_RELEASE(&loader.sp_offsets);
	ARRAY_RELEASE(&loader.sp_copies);
	/* A table that makes no sense is no table: the file's other tables may still serve. */
	if (err < 0)
		return err == -ENOMEM ? err : -ENOENT;
	ARRAY_TRIM(&table->names);
	ARRAY_TRIM(&table->sp_tables);
	*ret = TAKE(table);
	return 0;
}

void go_table_free(struct go_table *table)
{
	if (!table)
		return;
	ARRAY_RELEASE(&table->entries);
	ARRAY_RELEASE(&table->names);
	ARRAY_RELEASE(&table->sp_tables);
	free(table);
}

size_t go_table_bytes(const struct go_table *table)
{
	return sizeof(*table) + ARRAY_BYTES(&table->entries) + ARRAY_BYTES(&table->names) +
	       ARRAY_BYTES(&table->sp_tables);
}

bool go_table_get(const struct go_table *table, size_t index, struct go_function *ret)
{
	if (index >= table->entries.n - 1)
		return false;
	const struct entry *entry = &table->entries.items[index];
	*ret = (struct go_function){
		.start = table->base + entry[0].start,
		.end = table->base + entry[1].start,
		.name = table->names.items + entry->name,
		.flags = entry->flags,
		.sp_table = entry->sp_table,
	};
	return true;
}

bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *ret)
{
	if (address < table->base)
		return false;
	size_t n_before = COUNT_UP_TO(&table->entries, start, address - table->base);
	return go_table_get(table, n_before - 1, ret);
}

int go_table_sp_offset(const struct go_table *table, const struct go_function *function,
		       uint64_t address)
{
	if (!function->sp_table || address < function->start)
		return -ENOENT;
	struct reader steps = reader_over(table->sp_tables.items, table->sp_tables.n);
	reader_seek(&steps, function->sp_table);
	int64_t value = -1;
	uint64_t end = 0;
	for (bool first = true; go_next_step(&steps, first, &value, &end); first = false)
		if ((address - function->start) / table->code_unit < end)
			return value >= 0 && value <= INT_MAX ? (int)value : -EBADMSG;
	return -ENOENT;
}
