#include "store/salvage/salvage.h"

#include "store/salvage/parts.h"

enum {
	BLOCK_COLUMNS = 5,
	BLOCK_SEGMENT_COLUMN = 1,
	SUMMARY_COLUMNS = 2,
};

struct found_block {
	int64_t id;
	int64_t segment;
	struct block_outline outline;
};

struct salvage {
	sqlite3 *db;
	int64_t max_block;
	struct block_decoder *decoder;
	ARRAY(struct found_block) blocks;
	mention_array mentions;
};

static int add_block(struct salvage *salvage, const struct row *row, struct block_outline outline)
{
	struct found_block block = { row->id, row->values[BLOCK_SEGMENT_COLUMN], outline };
	if (block.id > salvage->max_block)
		return 0;
	int err = sql_run_with_blob(salvage->db,
				    SQL("INSERT OR IGNORE INTO blocks VALUES(?, ?, ?, ?, ?)",
					block.id, block.segment, outline.extent.start_ns,
					outline.extent.end_ns),
				    row->blob, row->blob_size);
	return err < 0 || !sqlite3_changes(salvage->db) ? err : ARRAY_PUSH(&salvage->blocks, block);
}

static int add_summary(struct salvage *salvage, const struct row *row, struct time_range extent)
{
	int err = sql_run_with_blob(salvage->db,
				    SQL("INSERT OR IGNORE INTO summaries VALUES(?, ?)", row->id),
				    row->blob, row->blob_size);
	return err < 0 || !sqlite3_changes(salvage->db)
		       ? err
		       : contents_add_summary(&salvage->mentions, row->id, extent);
}

static int add_row(void *context, const struct row *row)
{
	struct salvage *salvage = context;
	if (!row->blob)
		return contents_add_row(&salvage->mentions, row);
	struct block_outline outline;
	if (row->is_index_entry || row->id <= 0 || row->id > MAX_ID)
		return 0;
	int err = block_read_outline(salvage->decoder, row->blob, row->blob_size, &outline);
	if (err < 0 || range_is_empty(outline.extent))
		return err == -ENOMEM ? err : 0;
	if (row->n_columns == BLOCK_COLUMNS)
		return add_block(salvage, row, outline);
	return row->n_columns == SUMMARY_COLUMNS ? add_summary(salvage, row, outline.extent) : 0;
}

static int compare_blocks(const void *left, const void *right)
{
	const struct found_block *a = left, *b = right;
	return COMPARE(a->id, b->id);
}

/*
 * 0 if it is of none. A segment is a run of ids, and a block read against the tables of another
 * would give wrong frames.
 */
static int64_t true_segment(const struct found_block *last, const struct found_block *block)
{
	bool is_bare = table_sizes_equal(block->outline.base, TABLE_SIZES_EMPTY);
	bool follows = table_sizes_equal(block->outline.base, last->outline.end);
	if (is_bare && !follows)
		return block->id;
	if (!is_bare && follows && block->id == last->id + 1)
		return last->segment;
	if (block->segment == last->segment ||
	    (block->segment > last->id && block->segment <= block->id))
		return block->segment;
	return is_bare ? block->id : 0;
}

static int settle_segments(struct salvage *salvage)
{
	ARRAY_SORT(&salvage->blocks, compare_blocks);
	struct found_block last = { 0 };
	int err = 0;
	for (size_t i = 0; err == 0 && i < salvage->blocks.n; i++) {
		struct found_block *block = &salvage->blocks.items[i];
		int64_t segment = true_segment(&last, block);
		if (!segment) {
			err = sql_run(salvage->db,
				      SQL("DELETE FROM blocks WHERE id = ?", block->id));
			continue;
		}
		if (segment != block->segment)
			err = sql_run(salvage->db, SQL("UPDATE blocks SET segment = ? WHERE id = ?",
						       segment, block->id));
		last = *block;
		last.segment = segment;
	}
	return err;
}

/* Gives a block that has lost its parts new ones, unless a summary may have its samples. */
static int adopt_block(sqlite3 *db, int64_t segment, struct time_range extent)
{
	enum {
		MAX_MINUTES = 1024
	};
	int64_t is_known;
	int err = sql_get(
		db,
		SQL("SELECT CASE WHEN (SELECT min(start_ns) <= ?2 AND max(end_ns) >= ?3"
		    " FROM parts WHERE segment = ?1) THEN 1 ELSE EXISTS (SELECT 1 FROM parts"
		    " WHERE parent = 0 AND level > 0 AND start_ns < ?3 AND end_ns > ?2) END",
		    segment, extent.start_ns, extent.end_ns),
		&is_known);
	for (int i = 0; err == 0 && !is_known && !range_is_empty(extent) && i < MAX_MINUTES; i++) {
		struct time_range minute = level_window(LEVEL_EXACT, extent.start_ns);
		err = store_exact_part(
			db, segment,
			&(struct part){ .extent = range_intersection(extent, minute) });
		extent.start_ns = minute.end_ns;
	}
	return err;
}

static int adopt_blocks(sqlite3 *db)
{
	CLEANUP(sqlite3_finalize) sqlite3_stmt *row = NULL;
	int err = sql_prepare(db, SQL("SELECT segment, start_ns, end_ns FROM blocks"), &row);
	while (err >= 0 && (err = sql_step(row)) > 0)
		err = adopt_block(db, sqlite3_column_int64(row, 0),
				  (struct time_range){ sqlite3_column_int64(row, 1),
						       sqlite3_column_int64(row, 2) });
	return err;
}

static int tidy_up(sqlite3 *db)
{
	static const char *const statements[] = {
		"DELETE FROM blocks WHERE segment NOT IN (SELECT segment FROM parts)",
		"DELETE FROM summaries WHERE part NOT IN (SELECT id FROM parts)",
		/* An empty summary reads as damaged data, and a missing one as a damaged store. */
		"INSERT OR IGNORE INTO summaries SELECT id, x'' FROM parts WHERE level > 0",
		"UPDATE parts SET bytes = length(data) FROM summaries WHERE part = id",
	};
	int err = 0;
	for (size_t i = 0; err == 0 && i < ARRAY_SIZE(statements); i++)
		err = sql_run(db, SQL(statements[i]));
	return err;
}

int store_salvage(const struct pages *pages, int64_t max_block, sqlite3 *db)
{
	struct salvage salvage = { db, max_block, .decoder = block_decoder_new() };
	int err = salvage.decoder ? sql_begin(db) : -ENOMEM;
	err = err ?: rows_find(pages, add_row, &salvage) ?: settle_segments(&salvage);
	err = err ?: contents_store(&salvage.mentions, db) ?: adopt_blocks(db) ?: tidy_up(db);
	int64_t last_block = 0, has_data = 0;
	err = err ?: find_last_block(db, &last_block);
	err = err ?: sql_run(db, SQL("UPDATE progress SET last_block = ?", last_block));
	err = err
		      ?: sql_get(db,
				 SQL("SELECT EXISTS (SELECT 1 FROM blocks)"
				     " OR EXISTS (SELECT 1 FROM summaries WHERE length(data))"),
				 &has_data);
	block_decoder_free(salvage.decoder);
	ARRAY_RELEASE(&salvage.blocks);
	ARRAY_RELEASE(&salvage.mentions);
	return sql_end(db, err) ?: (int)has_data;
}
