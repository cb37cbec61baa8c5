#include "object/go_table.h"
#include "symbol/elf/symtab_build.h"

/* Assembly can nest functions, so one that holds an address may not be the last to start. */
enum {
	MAX_NESTED = 16
};

static uint64_t lowest_code_address(const struct image *image)
{
	uint64_t lowest = UINT64_MAX;
	for (size_t i = 0; i < image->n_segments; i++)
		if (image->segments[i].p_flags & PF_X)
			lowest = MIN(lowest, image->segments[i].p_vaddr);
	return lowest;
}

static int add_go_functions(struct symtab *table, const struct object_file *file)
{
	CLEANUP(go_table_free) struct go_table *go = NULL;
	int err = go_table_load(file, &go);
	if (err < 0)
		return err == -ENOENT ? 0 : err;

	struct go_function function;
	for (size_t i = 0; !err && go_table_get(go, i, &function); i++)
		/* C code that Go's linker took in may be listed by section, not by function. */
		if (function.sp_table)
			err = symtab_add(table, function.start, function.end - function.start,
					 function.name, 1);
	return err ?: symtab_settle(table);
}

/* An address keeps the first sized name that it gets, so the most public tables come first. */
static int add_sources(struct symtab *table, const struct image *image)
{
	const struct object_file *file = image->file;
	struct byte_source debug = { .fd = file->debug_fd };
	int err = add_go_functions(table, file);
	err = err ?: symtab_add_dynamic(table, image);
	err = err ?: symtab_add_static(table, image, file->elf, &image->source);
	if (!err && file->debug_elf)
		err = symtab_add_static(table, image, file->debug_elf, &debug);
	if (!err && !object_find_section(file->debug_elf, ".symtab", NULL))
		err = symtab_add_minidebuginfo(table, image);
	err = err ?: symtab_add_plt(table, image);
	return err ?: symtab_resolve_unsized(table, image);
}

int symtab_load(const struct object_file *file, struct symtab **ret)
{
	CLEANUP(symtab_free) struct symtab *table = calloc(1, sizeof(*table));
	if (!table)
		return -ENOMEM;
	struct image image;
	image_init(&image, file);
	table->base = lowest_code_address(&image);
	int err = add_sources(table, &image) ?: namesakes_finish(&table->namesakes);
	if (err < 0)
		return err;
	ARRAY_TRIM(&table->entries);
	name_store_finish(&table->names);
	*ret = TAKE(table);
	return 0;
}

void symtab_free(struct symtab *table)
{
	if (!table)
		return;
	ARRAY_RELEASE(&table->entries);
	name_store_release(&table->names);
	namesakes_release(&table->namesakes);
	free(table);
}

size_t symtab_bytes(const struct symtab *table)
{
	return sizeof(*table) + ARRAY_BYTES(&table->entries) + name_store_bytes(&table->names) +
	       namesakes_bytes(&table->namesakes);
}

bool symtab_find(const struct symtab *table, uint64_t address, struct symbol *ret)
{
	uint64_t offset = address - table->base;
	size_t n = address < table->base ? 0 : COUNT_UP_TO(&table->entries, start, offset);
	ret->alike_start = n ? table->base + table->entries.items[n - 1].start : 0;
	ret->alike_end =
		n < table->entries.n ? table->base + table->entries.items[n].start : UINT64_MAX;
	for (size_t back = 1; back <= MIN(n, MAX_NESTED); back++) {
		const struct symtab_entry *entry = &table->entries.items[n - back];
		uint64_t end = table->base + entry->start + entry->size;
		if (address >= end) {
			ret->alike_start = MAX(ret->alike_start, end);
			continue;
		}
		ret->start = table->base + entry->start;
		ret->end = end;
		ret->source = namesakes_find(&table->namesakes, entry->start);
		ret->name = name_store_get(&table->names, entry->name, ret->storage);
		ret->alike_end = ret->name ? MIN(ret->alike_end, end) : 0;
		return ret->name;
	}
	return false;
}
