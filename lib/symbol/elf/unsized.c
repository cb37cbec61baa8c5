/*
 * Assembly often leaves a function's size at 0. Its extent is certain in two cases: an unwind entry
 * starts with it, or its table lists local functions too, so that nothing unlisted can follow it.
 */
#include "symbol/elf/symtab_build.h"

enum {
	/* Version 1, a relative pointer, a 4-byte count, and pairs of offsets from the header. */
	EH_FRAME_HEADER_FORMAT = 0x3b031b01,
	MAX_UNWIND_ENTRIES = 2 << 20,
	MAX_UNWIND_READS = 1 << 16,
};

struct unwind_entry {
	int32_t start;
	int32_t record;
};

struct unwind_index {
	uint64_t base;
	struct unwind_entry *items;
	size_t n;
	bool loaded;
	size_t n_reads;
};

static int load_index(struct unwind_index *index, const struct image *image)
{
	index->loaded = true;
	index->base = image->eh_frame_header.p_vaddr;
	if (!index->base || image_uint(image, index->base, 4) != EH_FRAME_HEADER_FORMAT)
		return 0;
	struct file_range range = image_range(image, index->base + 12);
	size_t n = image_uint(image, index->base + 8, 4), size = n * sizeof(*index->items);
	if (!n || n > MAX_UNWIND_ENTRIES || size > range.size)
		return 0;
	index->items = malloc(size);
	if (!index->items)
		return -ENOMEM;
	index->n = source_read(&image->source, range.offset, index->items, size) /
		   sizeof(*index->items);
	return 0;
}

/* 0 unless the record has the usual encoding, which shows in its start agreeing with the index. */
static uint32_t unwind_entry_size(struct unwind_index *index, const struct image *image,
				  const struct unwind_entry *entry)
{
	if (index->n_reads++ >= MAX_UNWIND_READS)
		return 0;
	uint64_t field = index->base + entry->record + 8;
	uint64_t start_and_size = image_uint(image, field, 8);
	if (field + (int32_t)start_and_size != index->base + entry->start)
		return 0;
	return start_and_size >> 32;
}

static uint64_t certain_size(struct unwind_index *index, const struct image *image, uint64_t start,
			     uint64_t room, uint32_t penalty)
{
	int64_t key = (int64_t)(start - index->base);
	size_t n = COUNT_UP_TO(index, start, key);
	if (n && index->items[n - 1].start == key) {
		uint64_t size = unwind_entry_size(index, image, &index->items[n - 1]);
		/* Some assembly ends its unwind entry early, or has several. */
		if (size && (penalty & PENALTY_PARTIAL_TABLE))
			return MIN(size, room);
	}
	if (penalty & PENALTY_PARTIAL_TABLE)
		return 0;
	/* A library that was stripped before it was linked in shows only by its unwind entries. */
	if (n < index->n)
		return MIN(room, (uint64_t)index->items[n].start - (uint64_t)key);
	return room;
}

int symtab_resolve_unsized(struct symtab *table, const struct image *image)
{
	struct unwind_index index = { 0 };
	struct symtab_entry *entries = table->entries.items;
	uint64_t covered = 0;
	size_t n_kept = 0;
	for (size_t i = 0; i < table->entries.n; i++) {
		struct symtab_entry entry = entries[i];
		if (entry.penalty & PENALTY_UNSIZED) {
			if (entry.start < covered) /* a label inside a function */
				continue;
			if (!index.loaded && load_index(&index, image) < 0)
				return -ENOMEM;
			uint64_t room = entry.size;
			if (i + 1 < table->entries.n)
				room = MIN(room, entries[i + 1].start - entry.start);
			entry.size = certain_size(&index, image, table->base + entry.start, room,
						  entry.penalty);
		}
		covered = MAX(covered, (uint64_t)entry.start + entry.size);
		if (entry.size)
			entries[n_kept++] = entry;
	}
	table->entries.n = table->n_settled = n_kept;
	free(index.items);
	return 0;
}
