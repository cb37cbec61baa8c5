/* A history in a directory of its own, driven as the daemon does, beside a copy of all it was fed.
 */
#pragma once

#include <ftw.h>
#include <sys/stat.h>

#include "../profile/generate.h"
#include "store/history.h"
#include "store/part.h"
#include "store/recording.h"

#define TICK_NS (10 * NS_PER_S)
#define ROOMY ((struct history_limits){ .max_age_ns = 14 * NS_PER_DAY, .max_bytes = GIB })

struct rig {
	char directory[PATH_MAX];
	char path[PATH_MAX + sizeof(HISTORY_FILE)];
	struct history *history;
	struct profile *live;
	struct profile *fed;
	struct generator generator;
	int64_t now_ns;
};

static inline int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int type,
			       UNUSED struct FTW *walk)
{
	return remove(path);
}

static inline void rig_free(struct rig *rig)
{
	history_close(rig->history);
	profile_free(rig->live);
	profile_free(rig->fed);
	nftw(rig->directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
	free(rig);
}
DEFINE_CLEANUP(struct rig *, rig_free)

/* With its history not yet open. */
static inline struct rig *rig_new(uint64_t seed)
{
	struct rig *rig = calloc(1, sizeof(*rig));
	assert_non_null(rig);
	snprintf(rig->directory, sizeof(rig->directory), "%s/profd-store-XXXXXX",
		 getenv("TMPDIR") ?: "/tmp");
	assert_non_null(mkdtemp(rig->directory));
	snprintf(rig->path, sizeof(rig->path), "%s/" HISTORY_FILE, rig->directory);
	rig->fed = profile_new();
	rig->generator = generator_new(seed);
	rig->now_ns = T0;
	return rig;
}

static inline void rig_renew_live(struct rig *rig)
{
	profile_free(rig->live);
	rig->live = profile_new();
}

static inline void rig_close(struct rig *rig)
{
	history_close(TAKE(rig->history));
}

/* Also restarts. */
static inline void rig_open(struct rig *rig, struct history_limits limits)
{
	rig_close(rig);
	rig_renew_live(rig);
	assert_ok(history_open(rig->directory, &limits, &rig->history));
}

/* Lets @duration_ns pass with @n samples, and hands them over. */
static inline void rig_take(struct rig *rig, int64_t duration_ns, size_t n)
{
	struct time_range range = { rig->now_ns, rig->now_ns + duration_ns };
	struct generator twin = rig->generator;
	generate(&twin, rig->fed, range, n);
	generate(&rig->generator, rig->live, range, n);
	rig->now_ns = range.end_ns;
	bool last = history_segment_full(rig->history, rig->live, rig->now_ns);
	assert_ok(history_take(rig->history, rig->live, last));
	assert_int_equal(rig->live->samples.n + rig->live->spans.n, 0);
	if (last)
		rig_renew_live(rig);
}

static inline void rig_run(struct rig *rig, size_t n_ticks, int64_t tick_ns, size_t n_per_tick)
{
	for (size_t i = 0; i < n_ticks; i++) {
		rig_take(rig, tick_ns, n_per_tick);
		assert_ok(history_sync(rig->history, rig->now_ns));
	}
}

/* Ends the segment, and syncs often enough for all that is due. */
static inline void rig_settle(struct rig *rig)
{
	assert_ok(history_take(rig->history, rig->live, true));
	rig_renew_live(rig);
	for (int i = 0; i < 8; i++)
		assert_ok(history_sync(rig->history, rig->now_ns));
}

static inline struct profile *rig_query(struct rig *rig, struct selector selector)
{
	struct profile *answer = NULL;
	assert_ok(history_answer(rig->history, &selector, INT64_MAX,
				 history_max_query_bytes(rig->history), &answer));
	return answer;
}

static inline struct selector during(struct selector selector, struct time_range range)
{
	selector.since_ns = range.start_ns;
	selector.until_ns = range.end_ns;
	return selector;
}

static inline struct history_status rig_status(struct rig *rig)
{
	struct history_status status;
	history_get_status(rig->history, &status);
	return status;
}

static inline void assert_holds_all(struct rig *rig)
{
	CLEANUP(profile_free) struct profile *answer = rig_query(rig, SELECTOR_EXACT);
	assert_same(answer, rig->fed, BY_EVERYTHING);
	assert_same_spans(answer, rig->fed);
	assert_int_equal(answer->losses, 0);
}

/* Valid until the next call. */
static inline const char *rig_file(const struct rig *rig, const char *name)
{
	static char path[2 * PATH_MAX];
	snprintf(path, sizeof(path), "%s/%s", rig->directory, name);
	return path;
}

typedef ARRAY(uint8_t) file_bytes;

static inline file_bytes read_file(const char *path)
{
	file_bytes bytes = { 0 };
	CLEANUP(fclose) FILE *file = fopen(path, "re");
	assert_non_null(file);
	do {
		assert_ok(ARRAY_RESERVE(&bytes, BUFSIZ));
		bytes.n += fread(bytes.items + bytes.n, 1, BUFSIZ, file);
	} while (!feof(file) && !ferror(file));
	return bytes;
}

static inline void write_file(const char *path, const void *bytes, size_t size)
{
	FILE *file = fopen(path, "we");
	assert_non_null(file);
	assert_int_equal(fwrite(bytes, 1, size, file), size);
	assert_ok(fclose(file));
}

static inline void assert_file_is(const char *path, const void *bytes, size_t size)
{
	file_bytes found = read_file(path);
	assert_int_equal(found.n, size);
	assert_memory_equal(found.items, bytes, size);
	ARRAY_RELEASE(&found);
}

/* Closes the history, and deletes all the parts below @level that have a summary. */
static inline void rig_drop_detail(struct rig *rig, int level)
{
	rig_close(rig);
	CLEANUP(sqlite3_close) sqlite3 *db = NULL;
	part_array parts = { 0 };
	assert_ok(database_open(rig->path, DATABASE_WRITER, &db));
	assert_ok(parts_load(db, SQL(SELECT_PARTS "WHERE level BETWEEN 1 AND ?", level), &parts));
	ARRAY_FOR_EACH(part, &parts)
		assert_ok(delete_children(db, part->id));
	ARRAY_RELEASE(&parts);
}

/* Checks SQLite's structure, and that no block or summary has been left without its part. */
static inline void assert_sound(const char *path)
{
	CLEANUP(sqlite3_close) sqlite3 *db = NULL;
	assert_ok(database_open(path, DATABASE_READER, &db));
	int64_t n_faults;
	assert_ok(sql_get(
		db,
		SQL("SELECT (SELECT count(*) FROM pragma_integrity_check WHERE integrity_check != 'ok')"
		    " + (SELECT count(*) FROM blocks WHERE segment NOT IN (SELECT segment FROM parts))"
		    " + (SELECT count(*) FROM summaries WHERE part NOT IN (SELECT id FROM parts))"
		    " + (SELECT count(*) FROM parts WHERE parent AND parent NOT IN (SELECT id FROM parts))"),
		&n_faults));
	assert_int_equal(n_faults, 0);
}
