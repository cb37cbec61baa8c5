#include "store/history.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "store/query.h"
#include "store/retention.h"
#include "store/rollup.h"
#include "store/salvage/set_aside.h"

#define DEFAULT_QUERY_BYTES (512 * MIB)

/* A longer segment shares its tables among more samples, but all of it is decoded to read its end.
 */
#define MAX_SEGMENT_NS (10 * NS_PER_MINUTE)
#define MAX_SEGMENT_TABLE_BYTES (2 * MIB)
/* Each segment names its frames anew, and a busy machine would fill those tables every second. */
#define YOUNG_SEGMENT_NS (1 * NS_PER_MINUTE)
#define MAX_YOUNG_SEGMENT_TABLE_BYTES (6 * MIB)
#define MAX_SEGMENT_SAMPLES 200000

/* Each leaves a file as large as the store, which a failing disk must not be filled with. */
#define MAX_SALVAGES 8

struct history {
	int directory; /* locked against other daemons */
	char *path;

	/* Held to sync, and by a query that has found the store damaged, to salvage it. */
	pthread_mutex_t writer_lock;
	sqlite3 *db;
	int n_salvages;

	/* Queries share it. The writer takes it to put another file in the store's place. */
	pthread_rwlock_t file_lock;
	bool has_file;
	int64_t id_base; /* added to the backlog's ids on disk */

	/* Guards the rest, and is never held across a system call on the store. */
	pthread_mutex_t lock;
	struct history_limits limits;
	struct backlog backlog;
	struct history_status status;
	bool found_damage;
};

DEFINE_CLEANUP(pthread_mutex_t *, pthread_mutex_unlock)

/* Holds history->lock to the end of the scope. */
#define LOCK(history)                 \
	CLEANUP(pthread_mutex_unlock) \
	UNUSED pthread_mutex_t *held = (pthread_mutex_lock(&(history)->lock), &(history)->lock)

static bool means_damage(int err)
{
	return err == -EBADMSG || err == -EMEDIUMTYPE;
}

static bool means_full_disk(int err)
{
	return err == -ENOSPC || err == -EDQUOT || err == -EFBIG;
}

/* Returns as store_set_aside() does. */
static int salvage(struct history *history, int64_t max_block)
{
	char name[SET_ASIDE_NAME_SIZE];
	int salvaged = store_set_aside(history->directory, history->path,
				       history->n_salvages < MAX_SALVAGES ? max_block : -1, name);
	if (salvaged < 0)
		return salvaged;
	history->n_salvages++;
	LOCK(history);
	history->status.was_salvaged = salvaged;
	snprintf(history->status.set_aside, sizeof(history->status.set_aside), "%s", name);
	history->found_damage = false;
	return salvaged;
}

static int open_file(struct history *history, int64_t *ret_last_block)
{
	sqlite3 *db = NULL;
	CLEANUP(array) part_array parts = { 0 };
	int err = store_check_pages(history->directory, history->path)
			  ?: database_open(history->path, DATABASE_WRITER, &db);
	err = err ?: find_last_block(db, ret_last_block) ?: parts_load_checked(db, RANGE_ALL, &parts);
	if (err < 0) {
		database_abandon(db);
		return err;
	}
	history->db = db;
	return 0;
}

/* Opens the store, after salvaging the present one if it is @damaged or turns out to be. */
static int replace_file(struct history *history, bool damaged)
{
	pthread_rwlock_wrlock(&history->file_lock);
	bool was_open = history->db;
	database_abandon(TAKE(history->db));
	pthread_mutex_lock(&history->lock);
	history->found_damage = damaged;
	int64_t last_written = history->id_base + backlog_first_unwritten(&history->backlog) - 1;
	pthread_mutex_unlock(&history->lock);

	int64_t last_block = 0;
	int err = damaged ? -EBADMSG : open_file(history, &last_block), salvaged = 0;
	if (means_damage(err)) {
		salvaged = salvage(history, was_open ? last_written : MAX_ID);
		err = salvaged < 0 ? salvaged : open_file(history, &last_block);
	}
	/* Blocks that wait may lean on those that were salvaged, if they keep their ids. */
	bool goes_on = was_open && err == 0 && salvaged > 0 && last_block <= last_written;
	if (err == 0 && !goes_on)
		history->id_base = last_block;
	history->has_file = history->db;
	if (was_open) {
		LOCK(history);
		if (!goes_on)
			backlog_drop_dependents(&history->backlog);
		else
			backlog_end_segment(&history->backlog);
	}
	pthread_rwlock_unlock(&history->file_lock);
	return err;
}

static uint64_t file_size(int directory, const char *name)
{
	struct stat status;
	return fstatat(directory, name, &status, 0) == 0 ? status.st_size : 0;
}

static void update_status(struct history *history, int write_error)
{
	uint64_t bytes = file_size(history->directory, HISTORY_FILE) +
			 file_size(history->directory, HISTORY_FILE LOG_SUFFIX);
	int64_t oldest_ns = 0;
	int err = history->db ? sql_get(history->db,
					SQL("SELECT min(start_ns) FROM parts WHERE parent = 0"),
					&oldest_ns)
			      : 0;
	LOCK(history);
	history->found_damage |= means_damage(err);
	history->status.bytes = bytes;
	history->status.oldest_ns = oldest_ns;
	history->status.write_error = write_error;
}

int history_open(const char *directory, const struct history_limits *limits, struct history **ret)
{
	CLEANUP(history_close) struct history *history = malloc(sizeof(*history));
	if (!history)
		return -ENOMEM;
	*history = (struct history){
		.file_lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
		.writer_lock = PTHREAD_MUTEX_INITIALIZER,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.limits = *limits,
		.directory = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC),
	};
	if (history->directory < 0)
		return -errno;
	if (flock(history->directory, LOCK_EX | LOCK_NB) < 0)
		return errno == EWOULDBLOCK ? -EBUSY : -errno;
	char *path;
	if (asprintf(&path, "%s/" HISTORY_FILE, directory) < 0)
		return -ENOMEM;
	history->path = path;

	/* Salvaging may take longer than a start should, so it is left to a sync or a query. */
	int err = open_file(history, &history->id_base);
	history->has_file = history->db;
	history->found_damage = means_damage(err);
	if (err < 0 && !means_full_disk(err) && !means_damage(err))
		return err;
	update_status(history, means_damage(err) ? 0 : err);
	*ret = TAKE(history);
	return 0;
}

void history_close(struct history *history)
{
	if (!history)
		return;
	if (history->found_damage)
		database_abandon(history->db);
	else
		sqlite3_close(history->db);
	backlog_release(&history->backlog);
	close_cleanup(&history->directory);
	free(history->path);
	free(history);
}

void history_set_limits(struct history *history, const struct history_limits *limits)
{
	LOCK(history);
	history->limits = *limits;
}

int history_take(struct history *history, struct profile *live, bool last)
{
	LOCK(history);
	return backlog_take(&history->backlog, live, last);
}

bool history_segment_full(struct history *history, const struct profile *live, int64_t now_ns)
{
	size_t table_bytes = live->strings.text.n + live->frames.n * sizeof(struct profile_frame) +
			     live->nodes.n * sizeof(struct profile_node) +
			     live->labels.n * sizeof(struct profile_labels);
	LOCK(history);
	const struct backlog *backlog = &history->backlog;
	uint64_t young_bytes = MIN(history->limits.max_query_bytes / 64 ?: UINT64_MAX,
				   MAX_YOUNG_SEGMENT_TABLE_BYTES);
	/* After a folded take, all of the tables would count as new in each later one. */
	if (table_bytes >= MAX_SEGMENT_TABLE_BYTES &&
	    (table_bytes >= young_bytes || backlog_is_pressed(backlog, live)))
		return true;
	if (!backlog->segment)
		return false;
	/* Nothing expires while its segment is open. */
	int64_t max_ns = history->limits.keep_everything
				 ? MAX_SEGMENT_NS
				 : MIN(history->limits.max_age_ns, MAX_SEGMENT_NS);
	struct time_range extent =
		range_union(backlog->segment_extent, (struct time_range){ now_ns, now_ns });
	if (table_bytes >= MAX_SEGMENT_TABLE_BYTES)
		max_ns = MIN(max_ns, YOUNG_SEGMENT_NS);
	return backlog->segment_samples + live->samples.n >= MAX_SEGMENT_SAMPLES ||
	       extent.end_ns - extent.start_ns >= max_ns;
}

static struct waiting_block *claim_block(struct history *history, int64_t after)
{
	LOCK(history);
	return backlog_claim(&history->backlog, after);
}

/* Only compresses the block, unless @err is 0. Returns the first error. */
static int write_block(struct history *history, const struct waiting_block *waiting, int err)
{
	struct block block = waiting->block;
	block.id += history->id_base;
	block.segment += history->id_base;
	if (waiting->encoder && block_encoder_write(waiting->encoder, true, &block.bytes) < 0)
		err = err ?: -ENOMEM;
	if (err == 0)
		err = sql_end(history->db,
			      sql_begin(history->db) ?: store_block(history->db, &block));
	LOCK(history);
	backlog_return(&history->backlog, block.bytes, err == 0);
	return err;
}

static int write_backlog(struct history *history, int err)
{
	pthread_mutex_lock(&history->lock);
	int64_t last_id = history->backlog.last_id;
	pthread_mutex_unlock(&history->lock);

	const struct waiting_block *waiting;
	for (int64_t id = 0; id < last_id && (waiting = claim_block(history, id));) {
		id = waiting->block.id;
		err = write_block(history, waiting, err);
	}
	return err;
}

static int write_newcomers(void *history)
{
	return write_backlog(history, 0);
}

static int maintain(struct history *history, int64_t now_ns, int write_error)
{
	pthread_mutex_lock(&history->lock);
	struct history_limits limits = history->limits;
	int64_t first_unfinished = history->id_base + backlog_first_unfinished(&history->backlog);
	pthread_mutex_unlock(&history->lock);
	if (limits.keep_everything)
		return write_error;

	struct rollup rollup = { .db = history->db,
				 .first_unfinished = first_unfinished,
				 .now_ns = now_ns,
				 .pause = write_newcomers,
				 .context = history };
	int err = write_error ?: roll_up(&rollup);
	if (means_damage(err))
		return err;
	/* After a checkpoint the log starts over in space that it already has. */
	if (means_full_disk(err))
		sqlite3_wal_checkpoint(history->db, NULL);
	struct retention retention = {
		.now_ns = now_ns,
		.max_age_ns = limits.max_age_ns,
		.max_bytes = limits.max_bytes,
		.first_unfinished = first_unfinished,
	};
	int retention_error = retention_apply(history->db, &retention);
	return err ?: retention_error;
}

static bool found_damage(struct history *history)
{
	LOCK(history);
	return history->found_damage;
}

static int sync_once(struct history *history, int64_t now_ns, bool damaged)
{
	int err = 0;
	if (!history->db || database_has_moved(history->db))
		err = replace_file(history, damaged && !history->db);
	else if (damaged)
		err = replace_file(history, true);
	err = write_backlog(history, err);
	if (err == 0) {
		LOCK(history);
		history->status.last_write_ns = now_ns;
	}
	return history->db ? maintain(history, now_ns, err) : err;
}

int history_sync(struct history *history, int64_t now_ns)
{
	pthread_mutex_lock(&history->writer_lock);
	int err = sync_once(history, now_ns, found_damage(history));
	if (err == -ENOSPC && history->db && history->status.write_error != err &&
	    means_damage(database_check(history->db)))
		err = -EBADMSG;
	if (means_damage(err))
		err = sync_once(history, now_ns, true);
	update_status(history, err);
	pthread_mutex_unlock(&history->writer_lock);
	return err;
}

static int prepare_query(struct history *history, struct query *query)
{
	LOCK(history);
	return backlog_copy(&history->backlog, query_reach(query->selector), history->id_base,
			    &query->unwritten);
}

static int query_once(struct history *history, struct query query, struct profile **ret)
{
	pthread_rwlock_rdlock(&history->file_lock);
	/* Memory first and the disk second: a block that moves meanwhile is then in both. */
	int err = prepare_query(history, &query);
	if (err == 0 && history->has_file)
		err = database_open(history->path, DATABASE_READER, &query.db);
	err = err ?: query_run(&query, ret);
	sqlite3_close(query.db);
	block_array_release(&query.unwritten);

	pthread_mutex_lock(&history->lock);
	history->found_damage |= means_damage(err);
	/* New samples would lean on what is lost. */
	if (query.damaged_segment &&
	    query.damaged_segment == history->id_base + history->backlog.segment)
		backlog_end_segment(&history->backlog);
	pthread_mutex_unlock(&history->lock);
	pthread_rwlock_unlock(&history->file_lock);
	return means_damage(err) ? -EBADMSG : err;
}

static int query_if_sound(struct history *history, struct query query, struct profile **ret)
{
	return found_damage(history) ? -EBADMSG : query_once(history, query, ret);
}

int history_answer(struct history *history, const struct selector *selector, int64_t deadline_ns,
		   uint64_t max_bytes, struct profile **ret)
{
	struct query query = { .selector = selector,
			       .deadline_ns = deadline_ns,
			       .max_bytes = max_bytes };
	int err = query_if_sound(history, query, ret);
	if (err != -EBADMSG)
		return err;
	pthread_mutex_lock(&history->writer_lock);
	if (found_damage(history))
		update_status(history, replace_file(history, true));
	pthread_mutex_unlock(&history->writer_lock);
	return query_once(history, query, ret);
}

uint64_t history_max_query_bytes(struct history *history)
{
	LOCK(history);
	return history->limits.max_query_bytes ?: DEFAULT_QUERY_BYTES;
}

int history_query(struct history *history, const struct selector *selector, int64_t deadline_ns,
		  struct profile **ret)
{
	struct query query = { .selector = selector,
			       .deadline_ns = deadline_ns,
			       .max_bytes = history_max_query_bytes(history) };
	return query_if_sound(history, query, ret);
}

void history_get_status(struct history *history, struct history_status *ret)
{
	LOCK(history);
	*ret = history->status;
	ret->unwritten_samples = history->backlog.n_samples;
	ret->dropped_samples = history->backlog.n_dropped;
}
