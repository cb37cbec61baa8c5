#include "store/part.h"

const struct level store_levels[N_LEVELS] = {
	[LEVEL_EXACT] = { NS_PER_MINUTE, 0, 45 },
	[LEVEL_MINUTE] = { NS_PER_MINUTE, 16384, 15 },
	[LEVEL_TEN_MINUTES] = { 10 * NS_PER_MINUTE, 24576, 25 },
	[LEVEL_HOUR] = { NS_PER_HOUR, 32768, 15 },
};

bool part_is_valid(const struct part *part)
{
	if (part->id <= 0 || part->id > MAX_ID || part->level < 0 || part->level >= N_LEVELS ||
	    range_is_empty(part->extent) ||
	    !range_contains((struct time_range){ 0, MAX_TIME_NS + 1 }, part->extent))
		return false;
	if (part->level == LEVEL_EXACT)
		return part->segment > 0 && part->segment <= MAX_ID;
	return !part->segment &&
	       range_contains(level_window(part->level, part->extent.start_ns), part->extent);
}

int parts_load(sqlite3 *db, struct sql sql, part_array *parts)
{
	CLEANUP(sqlite3_finalize) sqlite3_stmt *row = NULL;
	int err = sql_prepare(db, sql, &row);
	while (err >= 0 && (err = sql_step(row)) > 0) {
		struct part part = {
			.id = sqlite3_column_int64(row, 0),
			.parent = sqlite3_column_int64(row, 1),
			.segment = sqlite3_column_int64(row, 2),
			.level = sqlite3_column_int(row, 3),
			.extent = { sqlite3_column_int64(row, 4), sqlite3_column_int64(row, 5) },
			.records = sqlite3_column_int64(row, 6),
		};
		err = part_is_valid(&part) ? ARRAY_PUSH(parts, part) : -EBADMSG;
	}
	return err;
}

int parts_load_checked(sqlite3 *db, struct time_range range, part_array *parts)
{
	/* A row that an index does not bear out gets the id 0, which is not valid. */
	static const char rows[] =
		"SELECT id * (EXISTS (SELECT 1 FROM parts INDEXED BY parts_by_parent"
		" WHERE parent = row.parent AND level = row.level AND start_ns = row.start_ns"
		" AND end_ns = row.end_ns AND id = row.id) AND EXISTS (SELECT 1 FROM parts"
		" INDEXED BY parts_by_segment WHERE segment = row.segment AND id = row.id)),"
		" parent, segment, level, start_ns, end_ns, records FROM parts AS row NOT INDEXED"
		" WHERE end_ns > ? AND start_ns < ? ORDER BY parent, id";
	static const char entries[] = "SELECT count(*) FROM parts INDEXED BY parts_by_parent"
				      " WHERE end_ns > ? AND start_ns < ?";
	size_t n_before = parts->n;
	int64_t n_entries = 0;
	int err = parts_load(db, SQL(rows, range.start_ns, range.end_ns), parts)
			  ?: sql_get(db, SQL(entries, range.start_ns, range.end_ns), &n_entries);
	if (err < 0)
		return err;
	/* A damaged page may lead to one row twice, and to another not at all. */
	for (size_t i = n_before + 1; i < parts->n; i++)
		if (parts->items[i].id == parts->items[i - 1].id)
			return -EBADMSG;
	return (size_t)n_entries == parts->n - n_before ? 0 : -EBADMSG;
}

int find_last_block(sqlite3 *db, int64_t *ret)
{
	int err = sql_get(db,
			  SQL("SELECT max(0, ifnull((SELECT last_block FROM progress), 0),"
			      " ifnull((SELECT max(id) FROM blocks), 0),"
			      " ifnull((SELECT max(segment) FROM parts), 0))"),
			  ret);
	return err ?: *ret < 0 || *ret > MAX_ID ? -EBADMSG : 0;
}

void block_release(struct block *block)
{
	ARRAY_RELEASE(&block->parts);
	ARRAY_RELEASE(&block->bytes);
}

int store_exact_part(sqlite3 *db, int64_t segment, const struct part *part)
{
	struct time_range extent = part->extent,
			  window = level_window(LEVEL_EXACT, extent.start_ns);
	int err = sql_run(db, SQL("UPDATE parts SET start_ns = min(start_ns, ?),"
				  " end_ns = max(end_ns, ?), records = records + ?"
				  " WHERE segment = ? AND start_ns >= ? AND start_ns < ?",
				  extent.start_ns, extent.end_ns, part->records, segment,
				  window.start_ns, window.end_ns));
	if (err < 0 || sqlite3_changes(db))
		return err;
	return sql_run(db, SQL("INSERT INTO parts VALUES(NULL, 0, 0, ?, ?, ?, ?, 0)", segment,
			       extent.start_ns, extent.end_ns, part->records));
}

int store_block(sqlite3 *db, const struct block *block)
{
	int err =
		sql_run_with_blob(db,
				  SQL("INSERT INTO blocks VALUES(?, ?, ?, ?, ?)", block->id,
				      block->segment, block->extent.start_ns, block->extent.end_ns),
				  block->bytes.items, block->bytes.n);
	for (size_t i = 0; err == 0 && i < block->parts.n; i++)
		err = store_exact_part(db, block->segment, &block->parts.items[i]);
	err = err ?: sql_run(db, SQL("UPDATE progress SET last_block = ?", block->id));
	/* Without that row, a query would read a block that is being written twice. */
	return err ?: sqlite3_changes(db) ? 0 : -EBADMSG;
}

int store_summary(sqlite3 *db, const struct part *part, const byte_array *bytes,
		  const part_array *children)
{
	int err = sql_run(db,
			  SQL("INSERT INTO parts VALUES(NULL, 0, ?, 0, ?, ?, ?, ?)", part->level,
			      part->extent.start_ns, part->extent.end_ns, part->records, bytes->n));
	int64_t id = sqlite3_last_insert_rowid(db);
	if (err == 0)
		err = sql_run_with_blob(db, SQL("INSERT INTO summaries VALUES(?, ?)", id),
					bytes->items, bytes->n);
	for (size_t i = 0; err == 0 && i < children->n; i++)
		err = sql_run(db, SQL("UPDATE parts SET parent = ? WHERE id = ?", id,
				      children->items[i].id));
	return err;
}

static int delete_descendants(sqlite3 *db, int64_t id, int level);

int delete_tree(sqlite3 *db, const struct part *part)
{
	int err = sql_run(db, SQL("DELETE FROM parts WHERE id = ?", part->id));
	if (err < 0)
		return err;
	if (part->level == LEVEL_EXACT)
		return sql_run(db, SQL("DELETE FROM blocks WHERE segment = ?1 AND NOT EXISTS"
				       " (SELECT 1 FROM parts WHERE segment = ?1)",
				       part->segment));
	return sql_run(db, SQL("DELETE FROM summaries WHERE part = ?", part->id))
		       ?: delete_descendants(db, part->id, part->level);
}

/* Levels fall on the way down, so not even a damaged table makes this loop. */
static int delete_descendants(sqlite3 *db, int64_t id, int level)
{
	CLEANUP(array) part_array children = { 0 };
	int err = parts_load(db, SQL(SELECT_PARTS "WHERE parent = ?", id), &children);
	for (size_t i = 0; err == 0 && i < children.n; i++)
		err = children.items[i].level < level ? delete_tree(db, &children.items[i])
						      : -EBADMSG;
	return err;
}

int delete_children(sqlite3 *db, int64_t id)
{
	return delete_descendants(db, id, LEVEL_HOUR);
}
