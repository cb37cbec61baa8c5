/*
 * Between a database and the bytes of its file. SQLite does that itself from 3.36 on. With an older
 * one, as RHEL 9's, the bytes pass through a private file in TMPDIR.
 */
#pragma once

#include <sqlite3.h>

#include "base/macro.h"

/* Fills @db, which is empty and in memory. It may borrow @image. Returns one of SQLite's codes. */
int image_attach(sqlite3 *db, uint8_t *image, size_t size);

/* NULL on failure. The caller passes it to sqlite3_free(). */
uint8_t *image_copy(sqlite3 *db, size_t *ret_size);
