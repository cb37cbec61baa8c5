/* Finds a symbol by its name. */
#pragma once

#include "object/object_file.h"

/* Where @file or its debug file defines @name, or 0. It may scan whole tables. */
uint64_t object_symbol_address(const struct object_file *file, const char *name);

/* The same among those that it exports. It goes by their hashes, so any file may be asked. */
uint64_t object_exported_address(const struct object_file *file, const char *name);
