/* Finds a symbol by its name. It scans whole tables, so it is for the few files that need it. */
#pragma once

#include "object/object_file.h"

/* The address at which @file or its debug file defines @name, or 0. */
uint64_t object_symbol_address(const struct object_file *file, const char *name);

/* The same among those that it exports, which are far fewer. */
uint64_t object_exported_address(const struct object_file *file, const char *name);
