/*
 * Rebuilds the table of contents. A part has no checksum, but all that matters of it is stored
 * twice: in its row, and in the indexes. Where the two differ, the one is taken that fits its data
 * and the parts around it. The result keeps the rules of part.h, so no sample counts twice.
 */
#pragma once

#include "store/part.h"
#include "store/salvage/rows.h"

struct mention;

typedef ARRAY(struct mention) mention_array;

/* Ignores a row that is not about a part. */
int contents_add_row(mention_array *mentions, const struct row *row);

/* For a summary whose checksum is right. */
int contents_add_summary(mention_array *mentions, int64_t id, struct time_range extent);

/* Writes the parts to @db, which has the blocks and summaries. */
int contents_store(mention_array *mentions, sqlite3 *db);
