/*
 * The SQLite file: its schema, its version, and statements that fail with an errno. Damage of any
 * kind is -EBADMSG. A connection belongs to one thread at a time.
 */
#pragma once

#include <sqlite3.h>

#include "base/macro.h"

#define LOG_SUFFIX "-wal"

enum {
	STORE_VERSION = 2,
	STORE_PAGE_SIZE = 4096,
};

DEFINE_CLEANUP(sqlite3 *, sqlite3_close)
DEFINE_CLEANUP(sqlite3_stmt *, sqlite3_finalize)

enum database_role {
	DATABASE_WRITER,  /* creates the store if need be, and keeps other processes out */
	DATABASE_READER,  /* in the writer's process, or where there is no writer */
	DATABASE_VISITOR, /* of a store with a log and no writer: changes no file, and makes none */
};

/* -EMEDIUMTYPE if the file is no store, -EPROTONOSUPPORT if it is too new. */
int database_open(const char *path, enum database_role role, sqlite3 **ret);

/* An empty store in memory. */
int database_new(sqlite3 **ret);

/* Reads a store from @image, which it borrows and may change. Fails as database_open() does. */
int database_from_image(uint8_t *image, size_t size, sqlite3 **ret);

/* The store as one file that needs no log. The caller passes *@ret to sqlite3_free(). */
int database_to_image(sqlite3 *db, uint8_t **ret, size_t *ret_size);

/* Whether a file that starts with these bytes may be a store, if a damaged one. */
enum {
	DATABASE_HEADER_SIZE = 100
};
bool database_has_magic(const uint8_t *start, size_t size);

/* Reads every page. SQLite says "full" also when a damaged page leads beyond the largest file. */
int database_check(sqlite3 *db);

/* Whether its file has been deleted or replaced since it was opened. */
bool database_has_moved(sqlite3 *db);

/* Closes the writer, and leaves the file and its log just as they are. */
void database_abandon(sqlite3 *db);

/* A statement, with integers for its first parameters. */
struct sql {
	const char *text;
	const int64_t *values;
	size_t n_values;
};

#define SQL(text, ...)                                                \
	((struct sql){ text, (const int64_t[]){ 0, __VA_ARGS__ } + 1, \
		       ARRAY_SIZE(((const int64_t[]){ 0, __VA_ARGS__ })) - 1 })

int sql_prepare(sqlite3 *db, struct sql sql, sqlite3_stmt **ret);

/* 1 for a row, 0 at the end. */
int sql_step(sqlite3_stmt *statement);

int sql_run(sqlite3 *db, struct sql sql);

/* The statement's last parameter is the @size bytes at @blob. */
int sql_run_with_blob(sqlite3 *db, struct sql sql, const void *blob, size_t size);

/* The first column of the first row: 0 if that is NULL or there is none. */
int sql_get(sqlite3 *db, struct sql sql, int64_t *ret);

/* Likewise a blob, which must be there. It is borrowed from *@row, which the caller finalizes. */
int sql_get_blob(sqlite3 *db, struct sql sql, sqlite3_stmt **row, const void **ret,
		 size_t *ret_size);

int sql_begin(sqlite3 *db);

/* Commits if @err is 0 or more, and else rolls back. Returns @err, or why the commit failed. */
int sql_end(sqlite3 *db, int err);
