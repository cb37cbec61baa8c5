#include "symbol/elf/symtab_build.h"

int symtab_add(struct symtab *table, uint64_t start, uint64_t size, const char *name,
	       uint32_t penalty)
{
	if (start - table->base > UINT32_MAX || size > UINT32_MAX || !size || !name[0] ||
	    table->entries.n >= MAX_SYMBOLS)
		return 0;
	int id = name_store_add(&table->names, name, strlen(name));
	if (id < 0)
		return id == -E2BIG ? 0 : id;
	struct symtab_entry entry = {
		.start = start - table->base, .size = size, .name = id, .penalty = penalty
	};
	return ARRAY_PUSH(&table->entries, entry);
}

const struct symtab_entry *symtab_entry_at(const struct symtab *table, uint64_t address)
{
	struct {
		const struct symtab_entry *items;
		size_t n;
	} settled = { table->entries.items, table->n_settled };
	uint64_t start = address - table->base;
	size_t n = COUNT_UP_TO(&settled, start, start);
	return n && settled.items[n - 1].start == start ? &settled.items[n - 1] : NULL;
}

/* qsort() would take most of the time of a load. */
int symtab_sort(struct symtab_entry *entries, size_t n, size_t key_offset)
{
	return radix_sort(entries, n, sizeof(*entries), key_offset, sizeof(uint32_t));
}

int symtab_settle(struct symtab *table)
{
	struct symtab_entry *entries = table->entries.items;
	if (table->entries.n == table->n_settled)
		return 0;
	int err = symtab_sort(entries, table->entries.n, offsetof(struct symtab_entry, start));
	if (err < 0)
		return err;

	size_t n = 1;
	for (size_t i = 1; i < table->entries.n; i++) {
		if (entries[i].start != entries[n - 1].start)
			entries[n++] = entries[i];
		else if (entries[i].penalty < entries[n - 1].penalty)
			entries[n - 1] = entries[i];
	}
	table->entries.n = table->n_settled = n;
	return 0;
}
