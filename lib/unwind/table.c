#include "unwind/table.h"

#include "object/symbol_address.h"

static int read_segments(struct unwind_table *table, const struct image *image)
{
	table->cfi.start = UINT64_MAX;
	for (size_t i = 0; i < image->n_segments; i++) {
		const GElf_Phdr *segment = &image->segments[i];
		uint64_t end = segment->p_vaddr + segment->p_filesz;
		if (!(segment->p_flags & PF_X) || end <= segment->p_vaddr)
			continue;
		table->segments[table->n_segments++] =
			(struct code_segment){ segment->p_vaddr, segment->p_offset,
					       segment->p_filesz };
		table->cfi.start = MIN(table->cfi.start, segment->p_vaddr);
		table->cfi.end = MAX(table->cfi.end, end);
	}
	/* The rule cache keeps an address in 32 bits. */
	if (!table->n_segments || table->cfi.end - table->cfi.start >= UINT32_MAX)
		return -ENOEXEC;
	table->first_address = image->segments[0].p_vaddr - image->segments[0].p_offset;
	return 0;
}

int unwind_table_load(const struct object_file *file, struct unwind_table **ret)
{
	CLEANUP(unwind_table_free) struct unwind_table *table = calloc(1, sizeof(*table));
	if (!table)
		return -ENOMEM;
	struct image image;
	image_init(&image, file);
	table->architecture = architecture_of(file->header.e_machine);
	if (!table->architecture || table->architecture->word_size != image.word_size)
		return -ENOEXEC;
	table->entry = file->header.e_entry;
	table->pcre2_matcher = object_exported_address(file, "pcre2_jit_match_8")
				       ?: object_exported_address(file, "php_pcre2_jit_match");
	int err = read_segments(table, &image)
			  ?: cfi_image_load(&table->cfi, &image,
					    table->architecture->own_cfi_opcode, true);
	if (err < 0)
		return err;
	*ret = TAKE(table);
	return 0;
}

int unwind_table_offer(struct unwind_table *table, const struct object_file *file,
		       const struct stepper *stepper)
{
	int err = stepper->load(file, &table->stepper_table);
	if (err < 0)
		return err == -ENOMEM ? err : 0;
	table->stepper = stepper;
	if (!table->cfi.debug_frame.section.size)
		return 0;

	/* A runtime's .debug_frame says less than its own table, and nothing of stack switches. */
	struct image image;
	image_init(&image, file);
	cfi_image_release(&table->cfi);
	table->cfi = (struct cfi_image){ .start = table->cfi.start, .end = table->cfi.end };
	return cfi_image_load(&table->cfi, &image, table->architecture->own_cfi_opcode, false);
}

void unwind_table_free(struct unwind_table *table)
{
	if (!table)
		return;
	cfi_image_release(&table->cfi);
	if (table->stepper)
		table->stepper->release(table->stepper_table);
	rule_programs_release(&table->programs);
	free(table);
}

size_t unwind_table_bytes(const struct unwind_table *table)
{
	return sizeof(*table) + cfi_image_bytes(&table->cfi) +
	       (table->stepper ? table->stepper->bytes(table->stepper_table) : 0) +
	       rule_programs_bytes(&table->programs);
}

bool unwind_table_function(const struct unwind_table *table, uint64_t address, uint64_t *ret_start)
{
	return (table->stepper &&
		table->stepper->find_function(table->stepper_table, address, ret_start)) ||
	       cfi_image_find(&table->cfi, address, ret_start);
}

/*
 * The segment is chosen by the address and not by the mapping's start: with lld, one page of the
 * file may belong to two segments, each with a bias of its own.
 */
bool code_region_place(struct code_region *region, uint64_t file_offset, bool is_copy,
		       uint64_t runtime_address)
{
	const struct unwind_table *table = region->table;
	uint64_t offset = runtime_address - region->start + file_offset;
	for (size_t i = 0; i < table->n_segments; i++) {
		const struct code_segment *segment = &table->segments[i];
		uint64_t inside = is_copy ? table->first_address + offset - segment->address
					  : offset - segment->file_offset;
		if (inside >= segment->size)
			continue;
		region->bias = runtime_address - (segment->address + inside);
		region->start = runtime_address - MIN(inside, runtime_address - region->start);
		region->end = runtime_address +
			      MIN(segment->size - inside, region->end - runtime_address);
		return true;
	}
	return false;
}

size_t code_region_read(const struct code_region *region, uint64_t address, void *buffer,
			size_t size)
{
	const struct unwind_table *table = region->table;
	for (size_t i = 0; i < table->n_segments && code_region_is_readable(region); i++) {
		const struct code_segment *segment = &table->segments[i];
		uint64_t inside = address - segment->address;
		if (inside >= segment->size)
			continue;
		ssize_t n = pread(region->fd, buffer, MIN(size, segment->size - inside),
				  (off_t)(segment->file_offset + inside));
		return MAX(n, 0);
	}
	return 0;
}
