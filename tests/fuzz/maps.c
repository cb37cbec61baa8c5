/* The text of /proc/PID/maps, and the address space that is made of it, however it overlaps. */
#include "proc/maps.h"

#include <assert.h>

#include "memory_file.h"
#include "proc/address_space.h"

static void check_order(const struct mapping_tree *tree, unsigned n_uses)
{
	size_t n = 0;
	uint64_t end = 0;
	for (const struct mapping *mapping; (mapping = mapping_tree_next(tree, end)); n++) {
		assert(mapping->start >= end && mapping->end > mapping->start);
		end = mapping->end;
		n_uses -= mapping->file != NULL;
	}
	assert(n_uses == 0 && n == tree->n);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(fclose) FILE *text = fdopen(memory_file(data, size), "r");
	reported_mappings all = { 0 };
	int err = maps_parse(text, &all);
	assert(err == 0);

	struct mapped_file file = { 0 };
	struct mapping_pool pool = { 0 };
	struct address_space space = { .seen.pool = &pool };
	ARRAY_FOR_EACH(reported, &all) {
		struct mapping found,
			added = { .start = reported->start,
				  .end = reported->end,
				  .file_offset = reported->file_offset,
				  .file = path_is_anonymous(reported->path) ? NULL : &file };
		err = address_space_map(&space, &added)
			      ?: address_space_find(&space, added.end - 1, 0, &found);
		assert(err == 0 && found.file == added.file);
		assert(!found.file ||
		       (found.start == added.start && found.file_offset == added.file_offset));
		check_order(&space.seen, file.n_uses);
	}
	address_space_release(&space);
	assert(file.n_uses == 0 && pool.bytes == 0);
	reported_mappings_release(&all);
	return 0;
}
