/* Fills a source map from Go's pclntab, which no strip removes. */
#pragma once

#include "debuginfo/source_map.h"
#include "object/object_file.h"

bool has_go_table(const struct object_file *file);

/*
 * Fills the empty @map. An address gets its whole chain of calls and its line, or else no scope.
 * An inlined wrapper has no name, since Go's own profiles leave it out. Returns 0, -ENOMEM, or
 * -ENOENT if @file has no table.
 */
int source_map_fill_go(struct source_map *map, const struct object_file *file,
		       struct address_list addresses);
