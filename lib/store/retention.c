#include "store/retention.h"

enum {
	MAX_DELETIONS_AT_ONCE = 256,
	/* Room for the log, and for what is written between two calls. */
	MAX_HEADROOM_BYTES = 16 * MIB,
	/* Making room starts at the limit and frees this part of it, so that it is rare. */
	SLACK_DIVISOR = 128,
	/* Free pages are kept for new blocks, up to this part of the file. */
	SPARE_DIVISOR = 32,
	/* Moved pages pass through the log, which must stay small. */
	PAGES_PER_SHRINK = 256,
	MAX_SHRINKS_AT_ONCE = 128,
};

/* A clock that leaps ahead may be wrong, so for a while nothing expires because of it. */
#define MIN_LEAP_NS NS_PER_DAY
#define LEAP_PROBATION_NS NS_PER_HOUR

struct usage {
	int64_t file_bytes;
	int64_t used_bytes;
};

static int get_usage(sqlite3 *db, struct usage *ret)
{
	int64_t n_pages = 0, n_free = 0;
	int err = sql_get(db, SQL("PRAGMA page_count"), &n_pages)
			  ?: sql_get(db, SQL("PRAGMA freelist_count"), &n_free);
	*ret = (struct usage){ n_pages * STORE_PAGE_SIZE, (n_pages - n_free) * STORE_PAGE_SIZE };
	return err;
}

/* Deletes the first root that @sql finds. Returns 1, or 0 if there is none. */
static int delete_first_root(sqlite3 *db, struct sql sql)
{
	CLEANUP(array) part_array roots = { 0 };
	int err = parts_load(db, sql, &roots);
	if (err == 0 && roots.n)
		err = sql_end(db, sql_begin(db) ?: delete_tree(db, roots.items)) ?: 1;
	return err;
}

/*
 * The time by which age is judged: now, or else the moment before a leap that is still on
 * probation. It goes by the store alone, so a leap counts whether or not profd was running.
 */
static int find_trusted_time(sqlite3 *db, int64_t now_ns, int64_t *ret_ns)
{
	CLEANUP(sqlite3_finalize) sqlite3_stmt *row = NULL;
	int err = sql_prepare(db,
			      SQL("SELECT start_ns, end_ns FROM parts"
				  " WHERE parent = 0 AND start_ns <= ? ORDER BY start_ns DESC",
				  now_ns),
			      &row);
	int64_t trusted_ns = now_ns, later_ns = now_ns, sampled_ns = 0;
	while (err >= 0 && sampled_ns < LEAP_PROBATION_NS && (err = sql_step(row)) > 0) {
		int64_t start_ns = valid_time(sqlite3_column_int64(row, 0)),
			end_ns = valid_time(sqlite3_column_int64(row, 1));
		if (later_ns - end_ns > MIN_LEAP_NS) {
			trusted_ns = end_ns;
			sampled_ns = 0;
		}
		sampled_ns += MAX(MIN(end_ns, later_ns) - start_ns, 0);
		later_ns = start_ns;
	}
	*ret_ns = trusted_ns;
	return MIN(err, 0);
}

static int delete_expired(sqlite3 *db, const struct retention *retention)
{
	int64_t trusted_ns;
	int deleted = find_trusted_time(db, valid_time(retention->now_ns), &trusted_ns) ?: 1;
	for (int i = 0; deleted > 0 && i < MAX_DELETIONS_AT_ONCE; i++)
		deleted = delete_first_root(db, SQL(SELECT_PARTS "WHERE parent = 0 AND end_ns <= ?"
								 " AND +segment < ? LIMIT 1",
						    trusted_ns - retention->max_age_ns,
						    retention->first_unfinished));
	return MIN(deleted, 0);
}

/*
 * Deletes the oldest parts of @level that have a summary; at the top level, the oldest root. Oldest
 * means first written, which a wrong clock cannot upset. Returns 1, or 0 if there are none.
 */
static int thin_level(sqlite3 *db, int level, const struct retention *retention)
{
	if (level == LEVEL_HOUR)
		return delete_first_root(db, SQL(SELECT_PARTS "WHERE parent = 0 AND +segment < ?"
							      " ORDER BY level DESC, id LIMIT 1",
						 retention->first_unfinished));
	int64_t parent;
	int err = sql_get(db,
			  SQL("SELECT parent FROM parts NOT INDEXED WHERE level = ? AND parent > 0"
			      " ORDER BY id LIMIT 1",
			      level),
			  &parent);
	if (err < 0 || !parent)
		return err;
	return sql_end(db, sql_begin(db) ?: delete_children(db, parent)) ?: 1;
}

/* Sets @fullness[level] to its bytes over its share. */
static int weigh_levels(sqlite3 *db, int64_t used_bytes, double fullness[N_LEVELS])
{
	CLEANUP(sqlite3_finalize) sqlite3_stmt *row = NULL;
	int err = sql_prepare(db,
			      SQL("SELECT total(bytes * (level = 1)), total(bytes * (level = 2)),"
				  " total(bytes * (level = 3)) FROM parts WHERE segment = 0"),
			      &row)
			  ?: sql_step(row);
	if (err <= 0)
		return err ?: -EBADMSG;
	double exact_bytes = (double)used_bytes;
	for (int level = LEVEL_MINUTE; level < N_LEVELS; level++) {
		double bytes = sqlite3_column_double(row, level - LEVEL_MINUTE);
		fullness[level] = bytes / store_levels[level].percent;
		exact_bytes -= bytes;
	}
	fullness[LEVEL_EXACT] = exact_bytes / store_levels[LEVEL_EXACT].percent;
	return 0;
}

/*
 * Thins the level that is furthest over its share. If that has nothing to give, any other detail
 * goes before a total does. Returns 1, or 0 if nothing can go.
 */
static int thin_fullest_level(sqlite3 *db, int64_t used_bytes, const struct retention *retention)
{
	double fullness[N_LEVELS];
	int err = weigh_levels(db, used_bytes, fullness), fullest = 0;
	if (err < 0)
		return err;
	for (int level = 1; level < N_LEVELS; level++)
		if (fullness[level] > fullness[fullest])
			fullest = level;
	int thinned = thin_level(db, fullest, retention);
	for (int level = 0; !thinned && level < N_LEVELS; level++)
		thinned = thin_level(db, level, retention);
	return thinned;
}

static int make_room(sqlite3 *db, int64_t max_bytes, const struct retention *retention)
{
	int64_t goal_bytes = max_bytes;
	for (int i = 0; i < MAX_DELETIONS_AT_ONCE; i++) {
		struct usage usage;
		int err = get_usage(db, &usage);
		if (err < 0 || usage.used_bytes <= goal_bytes)
			return err;
		goal_bytes = max_bytes - max_bytes / SLACK_DIVISOR;
		err = thin_fullest_level(db, usage.used_bytes, retention);
		if (err <= 0)
			return err;
	}
	return 0;
}

static int shrink_file(sqlite3 *db, int64_t max_bytes)
{
	char vacuum[64];
	snprintf(vacuum, sizeof(vacuum), "PRAGMA incremental_vacuum(%d)", PAGES_PER_SHRINK);
	for (int i = 0; i < MAX_SHRINKS_AT_ONCE; i++) {
		struct usage usage;
		int err = get_usage(db, &usage);
		int64_t spare_bytes = usage.file_bytes - usage.used_bytes;
		if (err < 0 || !spare_bytes ||
		    (usage.file_bytes <= max_bytes &&
		     spare_bytes <= usage.file_bytes / SPARE_DIVISOR))
			return err;
		err = sql_run(db, SQL(vacuum));
		if (err < 0)
			return err;
		/* The file shrinks only at a checkpoint, which a running query puts off. */
		if (sqlite3_wal_checkpoint_v2(db, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL))
			break;
	}
	return 0;
}

int retention_apply(sqlite3 *db, const struct retention *retention)
{
	int64_t max_bytes = (int64_t)MIN(retention->max_bytes, INT64_MAX);
	max_bytes -= MIN(max_bytes / 4, MAX_HEADROOM_BYTES);
	return delete_expired(db, retention)
		       ?: make_room(db, max_bytes, retention) ?: shrink_file(db, max_bytes);
}
