/*
 * Makes a sound store of what is left of a damaged one. Blocks and summaries prove themselves by
 * their checksums. See salvage_parts.h for the table of contents.
 */
#pragma once

#include "store/salvage/pages.h"

/*
 * Fills the empty store @db. No block has an id above @max_block. Returns 1, or 0 if it found
 * neither a block nor a summary.
 */
int store_salvage(const struct pages *pages, int64_t max_block, sqlite3 *db);
