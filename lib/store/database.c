#include "store/database.h"

#include <endian.h>
#include <string.h>

#include "store/image.h"

#define MAGIC "SQLite format 3"

enum {
	APPLICATION_ID = 0x70726664, /* "prfd" */
	/* In SQLite's header: two bytes that are 1 with a rollback journal and 2 with a log. */
	JOURNAL_KIND_OFFSET = 18,
	APPLICATION_ID_OFFSET = 68,
	/* No format will count this far, so a version beyond it is a damaged one. */
	MAX_LIKELY_VERSION = 15,
	N_SCHEMA_OBJECTS = 7,
};

static const char schema[] =
	"CREATE TABLE progress(last_block INTEGER);"
	"INSERT INTO progress VALUES(0);"
	"CREATE TABLE blocks(id INTEGER PRIMARY KEY, segment INTEGER, start_ns INTEGER,"
	" end_ns INTEGER, data BLOB);"
	"CREATE INDEX blocks_by_segment ON blocks(segment, id, start_ns, end_ns);"
	"CREATE TABLE parts(id INTEGER PRIMARY KEY, parent INTEGER, level INTEGER, segment INTEGER,"
	" start_ns INTEGER, end_ns INTEGER, records INTEGER, bytes INTEGER);"
	"CREATE INDEX parts_by_parent ON parts(parent, level, start_ns, end_ns);"
	"CREATE INDEX parts_by_segment ON parts(segment);"
	"CREATE TABLE summaries(part INTEGER PRIMARY KEY, data BLOB);";

/* Blocks are read once and in order, so a page cache would gain little. */
static const char connection_settings[] = "PRAGMA cache_size = -256;"
					  "PRAGMA temp_store = MEMORY;"
					  "PRAGMA cell_size_check = ON;";

/* Erasing a deleted block would need as much free disk as the block had filled. */
static const char writer_settings[] = "PRAGMA journal_mode = WAL;"
				      "PRAGMA synchronous = NORMAL;"
				      "PRAGMA secure_delete = OFF;"
				      "PRAGMA wal_autocheckpoint = 128;"
				      "PRAGMA journal_size_limit = 1048576;";

static int errno_of(sqlite3 *db, int code)
{
	switch (code & 0xff) {
	case SQLITE_OK:
	case SQLITE_DONE:
		return 0;
	case SQLITE_NOMEM:
		return -ENOMEM;
	case SQLITE_FULL:
		return -ENOSPC;
	case SQLITE_TOOBIG:
		return -E2BIG;
	case SQLITE_BUSY:
	case SQLITE_LOCKED:
	case SQLITE_PROTOCOL:
		return -EBUSY;
	case SQLITE_PERM:
	case SQLITE_READONLY:
		return -EACCES;
	case SQLITE_CORRUPT:
	case SQLITE_NOTADB:
	/* Our statements are sound, so these mean that the tables are not. */
	case SQLITE_ERROR:
	case SQLITE_CONSTRAINT:
	case SQLITE_MISMATCH:
		return -EBADMSG;
	default:
		return -(sqlite3_system_errno(db) ?: EIO);
	}
}

static int run_script(sqlite3 *db, const char *script)
{
	return errno_of(db, sqlite3_exec(db, script, NULL, NULL, NULL));
}

int sql_prepare(sqlite3 *db, struct sql sql, sqlite3_stmt **ret)
{
	int err = errno_of(db, sqlite3_prepare_v2(db, sql.text, -1, ret, NULL));
	for (size_t i = 0; err == 0 && i < sql.n_values; i++)
		sqlite3_bind_int64(*ret, (int)i + 1, sql.values[i]);
	return err;
}

int sql_step(sqlite3_stmt *statement)
{
	int code = sqlite3_step(statement);
	/* See database_check(). Reading needs no room. */
	if (code == SQLITE_FULL && sqlite3_stmt_readonly(statement))
		return -EBADMSG;
	return code == SQLITE_ROW ? 1 : errno_of(sqlite3_db_handle(statement), code);
}

int sql_run_with_blob(sqlite3 *db, struct sql sql, const void *blob, size_t size)
{
	CLEANUP(sqlite3_finalize) sqlite3_stmt *statement = NULL;
	int err = sql_prepare(db, sql, &statement);
	if (err == 0 && blob)
		err = errno_of(db, sqlite3_bind_blob64(statement, (int)sql.n_values + 1, blob, size,
						       SQLITE_STATIC));
	if (err < 0)
		return err;
	while ((err = sql_step(statement)) > 0)
		continue;
	return err;
}

int sql_run(sqlite3 *db, struct sql sql)
{
	return sql_run_with_blob(db, sql, NULL, 0);
}

int sql_get(sqlite3 *db, struct sql sql, int64_t *ret)
{
	CLEANUP(sqlite3_finalize) sqlite3_stmt *statement = NULL;
	int err = sql_prepare(db, sql, &statement) ?: sql_step(statement);
	*ret = err > 0 ? sqlite3_column_int64(statement, 0) : 0;
	return MIN(err, 0);
}

int sql_get_blob(sqlite3 *db, struct sql sql, sqlite3_stmt **row, const void **ret,
		 size_t *ret_size)
{
	int err = sql_prepare(db, sql, row) ?: sql_step(*row);
	if (err <= 0)
		return err ?: -EBADMSG;
	*ret = sqlite3_column_blob(*row, 0);
	if (!*ret && sqlite3_errcode(db) == SQLITE_NOMEM)
		return -ENOMEM;
	*ret_size = sqlite3_column_bytes(*row, 0);
	return 0;
}

int sql_begin(sqlite3 *db)
{
	/* A rollback that ran out of memory has left its transaction open. */
	return run_script(db, sqlite3_get_autocommit(db) ? "BEGIN" : "ROLLBACK; BEGIN");
}

int sql_end(sqlite3 *db, int err)
{
	if (err >= 0)
		err = run_script(db, "COMMIT") ?: err;
	if (!sqlite3_get_autocommit(db))
		run_script(db, "ROLLBACK");
	return err;
}

static int open_connection(const char *name, int flags, const char *vfs, sqlite3 **ret)
{
	CLEANUP(sqlite3_close) sqlite3 *db = NULL;
	int code = sqlite3_open_v2(name, &db, flags | SQLITE_OPEN_NOMUTEX, vfs);
	if (code != SQLITE_OK)
		return errno_of(db, code);
	/* A recording may come from anyone, so its schema must not run anything. */
	sqlite3_db_config(db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
	sqlite3_db_config(db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
	sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
	sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
	/* A file that we refuse stays as it was found. */
	sqlite3_db_config(db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
	*ret = TAKE(db);
	return 0;
}

/* One wrong letter may leave a schema that SQLite accepts, with another meaning. */
static int check_schema(sqlite3 *db)
{
	CLEANUP(sqlite3_finalize) sqlite3_stmt *row = NULL;
	int err = sql_prepare(db,
			      SQL("SELECT count(DISTINCT rootpage) FROM sqlite_master"
				  " WHERE instr(?, sql || ';')"),
			      &row);
	if (err == 0)
		sqlite3_bind_text(row, 1, schema, -1, SQLITE_STATIC);
	err = err ?: sql_step(row);
	if (err < 0)
		return err;
	return sqlite3_column_int(row, 0) == N_SCHEMA_OBJECTS ? 0 : -EBADMSG;
}

static int check_format(sqlite3 *db)
{
	int64_t application, version;
	int err = sql_get(db, SQL("PRAGMA application_id"), &application)
			  ?: sql_get(db, SQL("PRAGMA user_version"), &version);
	if (err < 0)
		return err;
	if (application != APPLICATION_ID)
		return -EMEDIUMTYPE;
	if (version < 1 || version > MAX_LIKELY_VERSION)
		return -EBADMSG;
	if (version > STORE_VERSION)
		return -EPROTONOSUPPORT;
	return check_schema(db) ?: run_script(db, connection_settings);
}

static int create_if_empty(sqlite3 *db)
{
	int64_t n_changes;
	int err = sql_get(db, SQL("PRAGMA schema_version"), &n_changes);
	if (err < 0 || n_changes)
		return err;

	char script[sizeof(schema) + 256];
	snprintf(script, sizeof(script),
		 "PRAGMA page_size = %d; PRAGMA auto_vacuum = INCREMENTAL; BEGIN;"
		 "PRAGMA application_id = %d; PRAGMA user_version = %d; %s",
		 STORE_PAGE_SIZE, APPLICATION_ID, STORE_VERSION, schema);
	return sql_end(db, run_script(db, script));
}

/* Its blocks say their own versions. This keeps an older profd from a store with newer ones. */
static int raise_version(sqlite3 *db)
{
	int64_t version;
	int err = sql_get(db, SQL("PRAGMA user_version"), &version);
	char script[64];
	snprintf(script, sizeof(script), "PRAGMA user_version = %d", STORE_VERSION);
	return err < 0 || version == STORE_VERSION ? err : run_script(db, script);
}

int database_open(const char *path, enum database_role role, sqlite3 **ret)
{
	static const int flags[] = {
		[DATABASE_WRITER] = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE,
		[DATABASE_READER] = SQLITE_OPEN_READWRITE,
		[DATABASE_VISITOR] = SQLITE_OPEN_READONLY,
	};
	/* SQLite would take a name that starts with "file:" for a URI. */
	CLEANUP(free) char *name = NULL;
	if (asprintf(&name, "%s%s", *path == '/' ? "" : "./", path) < 0)
		return -ENOMEM;

	/*
	 * Either keeps the log's index in memory, so that a store opens on a full disk, or in a
	 * directory that may only be read.
	 */
	CLEANUP(sqlite3_close) sqlite3 *db = NULL;
	bool is_visitor = role == DATABASE_VISITOR;
	int err = open_connection(name, flags[role], is_visitor ? "unix-none" : "unix-excl", &db);
	if (err == 0 && is_visitor)
		err = run_script(db, "PRAGMA locking_mode = EXCLUSIVE");
	if (err < 0)
		return err;
	if (role == DATABASE_WRITER)
		err = create_if_empty(db) ?: check_format(db) ?: run_script(db, writer_settings) ?: raise_version(db);
	else
		err = check_format(db);
	if (err < 0)
		return err;
	sqlite3_db_config(db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, role != DATABASE_WRITER, NULL);
	*ret = TAKE(db);
	return 0;
}

int database_check(sqlite3 *db)
{
	int64_t n_faults;
	int err = sql_get(db,
			  SQL("SELECT count(*) FROM pragma_quick_check WHERE quick_check != 'ok'"),
			  &n_faults);
	return err ?: n_faults ? -EBADMSG : 0;
}

bool database_has_moved(sqlite3 *db)
{
	int moved = 0;
	sqlite3_file_control(db, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
	return moved;
}

void database_abandon(sqlite3 *db)
{
	if (!db)
		return;
	sqlite3_db_config(db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
	sqlite3_close(db);
}

int database_new(sqlite3 **ret)
{
	CLEANUP(sqlite3_close) sqlite3 *db = NULL;
	int err = open_connection(":memory:", SQLITE_OPEN_READWRITE, NULL, &db)
			  ?: create_if_empty(db);
	if (err < 0)
		return err;
	*ret = TAKE(db);
	return 0;
}

bool database_has_magic(const uint8_t *start, size_t size)
{
	if (size >= sizeof(MAGIC) && memcmp(start, MAGIC, sizeof(MAGIC)) == 0)
		return true;
	/* Text has no NUL, and the field before the id is a small number. */
	uint32_t id = htobe32(APPLICATION_ID);
	return size >= DATABASE_HEADER_SIZE && !start[APPLICATION_ID_OFFSET - 2] &&
	       memcmp(start + APPLICATION_ID_OFFSET, &id, sizeof(id)) == 0;
}

static void mark_as_without_log(uint8_t *image)
{
	memset(image + JOURNAL_KIND_OFFSET, 1, 2);
}

int database_from_image(uint8_t *image, size_t size, sqlite3 **ret)
{
	if (!database_has_magic(image, size))
		return -EMEDIUMTYPE;
	if (size < DATABASE_HEADER_SIZE)
		return -EBADMSG;
	mark_as_without_log(image);

	CLEANUP(sqlite3_close) sqlite3 *db = NULL;
	int err = open_connection(":memory:", SQLITE_OPEN_READWRITE, NULL, &db);
	if (err == 0)
		err = errno_of(db, image_attach(db, image, size));
	err = err ?: check_format(db);
	if (err < 0)
		return err;
	*ret = TAKE(db);
	return 0;
}

int database_to_image(sqlite3 *db, uint8_t **ret, size_t *ret_size)
{
	uint8_t *image = image_copy(db, ret_size);
	if (!image)
		return -ENOMEM;
	mark_as_without_log(image);
	*ret = image;
	return 0;
}
