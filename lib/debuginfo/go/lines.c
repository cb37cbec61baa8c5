#include "debuginfo/go/lines.h"

enum {
	MAX_WORK = 1 << 28,
	MAX_STEPS = 1 << 20, /* in one table of one function */
};

static struct reader reader_at(const struct go_lines *table, uint64_t offset)
{
	struct reader reader = reader_over(table->bytes, table->size);
	reader_seek(&reader, offset);
	return reader;
}

uint64_t go_lines_uint(const struct go_lines *table, uint64_t offset, size_t size,
		       uint64_t otherwise)
{
	struct reader reader = reader_at(table, offset);
	uint64_t value = reader_uint(&reader, size);
	return reader.failed ? otherwise : value;
}

static uint64_t index_word(const struct go_lines *table, size_t n)
{
	const struct go_layout *layout = &table->layout;
	return go_lines_uint(table, layout->index + n * layout->entry_size, layout->entry_size, 0);
}

static uint64_t start_of(const struct go_lines *table, size_t index)
{
	return table->layout.text_address + index_word(table, 2 * index);
}

int go_lines_open(struct go_lines *table, const struct object_file *file)
{
	struct go_layout *layout = &table->layout;
	image_init(&table->image, file);
	int err = go_layout_find(&table->image, layout);
	if (err < 0)
		return err;
	table->bytes = go_layout_copy(&table->image, layout, &table->size);
	if (!table->bytes)
		return -ENOMEM;
	table->work_left = MAX_WORK;
	/* All functions then shared one list of files, whose offset follows the index. */
	if (layout->version == GO_1_2)
		layout->units = (uint32_t)index_word(table, 2 * layout->n_functions + 1);
	return 0;
}

void go_lines_release(struct go_lines *table)
{
	free(table->bytes);
	ARRAY_RELEASE(&table->files);
	ARRAY_RELEASE(&table->lines);
}

bool go_lines_spend(struct go_lines *table, uint64_t work)
{
	table->work_left -= MIN(work, table->work_left);
	return table->work_left;
}

size_t go_lines_find(const struct go_lines *table, uint64_t address)
{
	size_t n = table->layout.n_functions, low = 0, high = n;
	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;
		if (start_of(table, middle) <= address)
			low = middle;
		else
			high = middle;
	}
	return start_of(table, low) <= address && address < start_of(table, low + 1) ? low : n;
}

bool go_lines_select(struct go_lines *table, size_t index)
{
	if (index >= table->layout.n_functions || !go_lines_spend(table, 1))
		return false;
	struct reader record =
		reader_at(table, table->layout.records + index_word(table, 2 * index + 1));
	table->record = go_record_read(&table->layout, &record);
	table->pcdata = record.position;
	table->start = start_of(table, index);
	table->end = start_of(table, index + 1);
	return !record.failed && table->record.entry_point == index_word(table, 2 * index) &&
	       table->end - table->start <= UINT32_MAX;
}

static int read_steps(struct go_lines *table, uint32_t offset, go_steps *steps)
{
	steps->n = 0;
	if (!offset)
		return ARRAY_PUSH(steps, (struct go_step){ 0, -1 });
	struct reader bytes = reader_at(table, table->layout.pc_tables + offset);
	uint64_t unit = table->image.machine->smallest_instruction;
	uint64_t size = (table->end - table->start) / unit, start = 0, end = 0;
	int64_t value = -1;
	while (steps->n < MAX_STEPS && go_lines_spend(table, 1) &&
	       go_next_step(&bytes, !steps->n, &value, &end) && start <= end && end <= size &&
	       value >= -1 && value <= INT32_MAX) {
		if (ARRAY_PUSH(steps, (struct go_step){ start * unit, (int32_t)value }) < 0)
			return -ENOMEM;
		start = end;
	}
	return ARRAY_PUSH(steps, (struct go_step){ start * unit, GO_UNKNOWN });
}

int go_lines_read_positions(struct go_lines *table)
{
	return read_steps(table, table->record.file_table, &table->files)
		       ?: read_steps(table, table->record.line_table, &table->lines);
}

int go_lines_read_pcdata(struct go_lines *table, uint32_t number, go_steps *steps)
{
	if (number >= table->record.n_pcdata)
		return read_steps(table, 0, steps);
	return read_steps(table, go_lines_uint(table, table->pcdata + 4ULL * number, 4, UINT32_MAX),
			  steps);
}

int32_t go_steps_at(const go_steps *steps, uint64_t offset)
{
	size_t n_before = COUNT_UP_TO(steps, start, offset);
	return n_before ? steps->items[n_before - 1].value : GO_UNKNOWN;
}

static const char *string_at(struct go_lines *table, uint64_t offset)
{
	if (offset >= table->size || !table->work_left)
		return NULL;
	struct reader reader = reader_at(table, offset);
	const char *string = reader_string(&reader);
	go_lines_spend(table, reader.position - offset);
	return string && *string ? string : NULL;
}

const char *go_lines_name(struct go_lines *table, uint32_t offset)
{
	const struct go_layout *layout = &table->layout;
	/* From Go 1.16 on the names lie together, so each but the first follows another's end. */
	if (layout->version != GO_1_2 &&
	    (layout->names + offset >= layout->units ||
	     (offset && go_lines_uint(table, layout->names + offset - 1, 1, 1))))
		return NULL;
	return string_at(table, layout->names + offset);
}

const char *go_lines_file(struct go_lines *table, int32_t number)
{
	const struct go_layout *layout = &table->layout;
	/* The one list began with its length. */
	if (layout->version == GO_1_2
		    ? number < 1 || (uint32_t)number >= go_lines_uint(table, layout->units, 4, 0)
		    : number < 0)
		return NULL;
	uint64_t slot = layout->units + 4 * ((uint64_t)table->record.unit + number);
	uint32_t offset = go_lines_uint(table, slot, 4, UINT32_MAX);
	return offset == UINT32_MAX ? NULL : string_at(table, layout->files + offset);
}
