#include "store/salvage/set_aside.h"

#include <fcntl.h>

#include "store/history.h"
#include "store/salvage/salvage.h"

int store_check_pages(int directory, const char *path)
{
	/* A store that was being made when profd died is one that SQLite knows how to undo. */
	if (faccessat(directory, HISTORY_FILE "-journal", F_OK, 0) == 0)
		return 0;
	CLEANUP(pages_release) struct pages pages = PAGES_NONE;
	int err = pages_open(path, &pages);
	return err < 0 || !pages.n || pages_look_sound(&pages) ? 0 : -EBADMSG;
}

static int move_away(int directory, char name[SET_ASIDE_NAME_SIZE])
{
	char log_name[SET_ASIDE_NAME_SIZE + sizeof(LOG_SUFFIX)];
	int number = 0;
	do
		snprintf(name, SET_ASIDE_NAME_SIZE, HISTORY_FILE ".damaged-%d", ++number);
	while (faccessat(directory, name, F_OK, 0) == 0);
	snprintf(log_name, sizeof(log_name), "%s" LOG_SUFFIX, name);

	/* The log goes first: SQLite deletes one that it finds beside a new store. */
	if (faccessat(directory, log_name, F_OK, 0) < 0 &&
	    renameat(directory, HISTORY_FILE LOG_SUFFIX, directory, log_name) < 0 &&
	    errno != ENOENT)
		return -errno;
	return renameat(directory, HISTORY_FILE, directory, name) < 0 && errno != ENOENT ? -errno
											 : 0;
}

static int copy_remains(const char *path, const char *copy, int64_t max_block)
{
	CLEANUP(pages_release) struct pages pages = PAGES_NONE;
	CLEANUP(sqlite3_close) sqlite3 *db = NULL;
	unlink(copy);
	int err = pages_open(path, &pages) ?: database_open(copy, DATABASE_WRITER, &db);
	/* A log would take as much room again. */
	err = err ?: sql_run(db, SQL("PRAGMA journal_mode = MEMORY"));
	return err ?: MIN(store_salvage(&pages, max_block, db), 0);
}

int store_set_aside(int directory, const char *path, int64_t max_block,
		    char name[SET_ASIDE_NAME_SIZE])
{
	CLEANUP(free) char *copy = NULL;
	if (asprintf(&copy, "%s.salvage", path) < 0)
		return -ENOMEM;
	int copied = max_block >= 0 ? copy_remains(path, copy, max_block) : -ECANCELED;
	bool may_pass = copied == -ENOMEM || copied == -EMFILE || copied == -ENFILE;
	int err = may_pass ? copied : move_away(directory, name);
	if (err == 0 && copied == 0 && rename(copy, path) == 0)
		return 1;
	unlink(copy);
	return err;
}
