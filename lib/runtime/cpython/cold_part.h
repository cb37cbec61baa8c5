/* Finds where GCC has put the unlikely half of a large function, once its symbol is stripped. */
#pragma once

#include "object/image.h"

/* An address within the cold part of the function at @function, or 0 if it has none. */
uint64_t find_cold_part(const struct image *image, uint64_t function);
