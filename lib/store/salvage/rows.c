#include "store/salvage/rows.h"

#include "base/reader.h"

/* From SQLite's "Database File Format". */
enum {
	PAGE_INDEX_INTERIOR = 2,
	PAGE_INDEX_LEAF = 10,
	CELL_COUNT_OFFSET = 3,
	LEAF_HEADER_SIZE = 8,
	PAGE_NUMBER_SIZE = 4,

	/* What a table's leaf holds of a row. The rest is in a chain of pages. */
	MAX_LOCAL_SIZE = STORE_PAGE_SIZE - 35,
	MIN_LOCAL_SIZE = (STORE_PAGE_SIZE - 12) * 32 / 255 - 23,
	OVERFLOW_SIZE = STORE_PAGE_SIZE - PAGE_NUMBER_SIZE,

	/* A pointer map says what each of the pages after it is used for. */
	FIRST_MAP_PAGE = 2,
	MAP_ENTRY_SIZE = 5,
	PAGES_PER_MAP = STORE_PAGE_SIZE / MAP_ENTRY_SIZE + 1,
	MAP_FREE_PAGE = 2,

	TYPE_REAL = 7,
	TYPE_ZERO = 8,
	TYPE_ONE = 9,
	FIRST_BLOB_TYPE = 12,
};

struct search {
	const struct pages *pages;
	int (*visit)(void *context, const struct row *row);
	void *context;
	ARRAY(uint8_t) record;
	uint64_t n_overflows_left; /* so that chains which share pages cannot take for ever */
};

static uint64_t get_number(struct reader *reader, size_t size)
{
	return big_endian(reader_bytes(reader, size), size);
}

static uint64_t get_varint(struct reader *reader)
{
	uint64_t value = 0;
	for (int i = 0; i < 8; i++) {
		uint64_t byte = get_number(reader, 1);
		value = value << 7 | (byte & 0x7f);
		if (!(byte & 0x80))
			return value;
	}
	return value << 8 | get_number(reader, 1);
}

/*
 * Reads a record of @size bytes, from its start in @reader. A store has only integers and a last
 * blob. The blob's bytes are not looked at, so they need not be there yet.
 */
static bool get_record(struct reader reader, uint64_t size, struct row *row)
{
	static const uint8_t integer_sizes[] = { 0, 1, 2, 3, 4, 6, 8, 0, 0, 0 };
	uint64_t header_size = get_varint(&reader);
	struct reader values = reader;
	reader_seek(&values, header_size);
	row->n_columns = row->blob_size = 0;
	row->blob = NULL;
	while (!reader.failed && reader.position < header_size) {
		uint64_t type = get_varint(&reader);
		if (row->n_columns == MAX_ROW_COLUMNS || row->blob || values.failed)
			return false;
		int64_t *value = &row->values[row->n_columns++];
		*value = type == TYPE_ONE;
		if (type >= FIRST_BLOB_TYPE) {
			row->blob = values.data + values.position;
			row->blob_size = (type - FIRST_BLOB_TYPE) / 2;
		} else if (type == TYPE_REAL || type > TYPE_ONE) {
			return false;
		} else if (integer_sizes[type]) {
			unsigned spare_bits = 64 - 8 * integer_sizes[type];
			*value =
				(int64_t)(get_number(&values, integer_sizes[type]) << spare_bits) >>
				spare_bits;
		}
	}
	return !reader.failed && !values.failed && values.position + row->blob_size == size;
}

/* Fills search->record. Returns 1, or 0 if the chain that starts at @next ends too soon. */
static int join_record(struct search *search, struct reader local, uint64_t size, uint32_t next)
{
	if (size / OVERFLOW_SIZE >= search->n_overflows_left)
		return 0;
	search->record.n = 0;
	if (ARRAY_RESERVE(&search->record, size) < 0)
		return -ENOMEM;
	memcpy(search->record.items, local.data, local.size);
	for (size_t done = local.size; done < size; done += OVERFLOW_SIZE) {
		if (!next || next > search->pages->n || !search->n_overflows_left)
			return 0;
		search->n_overflows_left--;
		uint8_t page[STORE_PAGE_SIZE];
		pages_read(search->pages, next, page);
		memcpy(search->record.items + done, page + PAGE_NUMBER_SIZE,
		       MIN(size - done, OVERFLOW_SIZE));
		next = big_endian(page, PAGE_NUMBER_SIZE);
	}
	return 1;
}

static int visit_cell(struct search *search, struct reader cell, uint8_t page_type)
{
	struct row row = { .is_index_entry = page_type == PAGE_INDEX_INTERIOR ||
					     page_type == PAGE_INDEX_LEAF };
	if (page_type == PAGE_INDEX_INTERIOR)
		get_number(&cell, PAGE_NUMBER_SIZE);
	uint64_t size = get_varint(&cell), local_size = size;
	if (!row.is_index_entry)
		row.id = (int64_t)get_varint(&cell);
	if (size > MAX_LOCAL_SIZE)
		local_size = MIN_LOCAL_SIZE + (size - MIN_LOCAL_SIZE) % OVERFLOW_SIZE;
	if (local_size > MAX_LOCAL_SIZE)
		local_size = MIN_LOCAL_SIZE;
	struct reader local = reader_over(reader_bytes(&cell, local_size), local_size);
	if (cell.failed || !get_record(local, size, &row))
		return 0;
	if (local_size < size) {
		int whole = join_record(search, local, size, get_number(&cell, PAGE_NUMBER_SIZE));
		if (whole <= 0)
			return whole;
		get_record(reader_over(search->record.items, size), size, &row);
	}
	return search->visit(search->context, &row);
}

/* A page of any other type is tried as a table's leaf, since its type may be what is damaged. */
static int visit_page(struct search *search, const uint8_t page[STORE_PAGE_SIZE])
{
	struct reader pointers = reader_over(page, STORE_PAGE_SIZE);
	reader_seek(&pointers,
		    LEAF_HEADER_SIZE + (page[0] == PAGE_INDEX_INTERIOR ? PAGE_NUMBER_SIZE : 0));
	int err = 0;
	for (size_t n = big_endian(page + CELL_COUNT_OFFSET, 2); err == 0 && n; n--) {
		struct reader cell = reader_over(page, STORE_PAGE_SIZE);
		reader_seek(&cell, get_number(&pointers, 2));
		if (pointers.failed)
			break;
		err = visit_cell(search, cell, page[0]);
	}
	return err;
}

int rows_find(const struct pages *pages, int (*visit)(void *context, const struct row *row),
	      void *context)
{
	struct search search = { pages, visit, context, .n_overflows_left = 2ULL * pages->n };
	uint8_t map[STORE_PAGE_SIZE], page[STORE_PAGE_SIZE];
	int err = 0;
	for (uint64_t number = FIRST_MAP_PAGE; err == 0 && number <= pages->n; number++) {
		size_t place = (number - FIRST_MAP_PAGE) % PAGES_PER_MAP;
		pages_read(pages, number, place ? page : map);
		/* A free page keeps its old rows. One of a chain starts with a small number. */
		if (place && map[(place - 1) * MAP_ENTRY_SIZE] != MAP_FREE_PAGE && page[0])
			err = visit_page(&search, page);
	}
	ARRAY_RELEASE(&search.record);
	return err;
}
