/* Finds the part of a function that the compiler has moved away, which is never exported. */
#pragma once

#include "object/image.h"

/* Its start, or 0. @function must make no tail call on a condition. */
uint64_t cold_part_find(const struct image *image, uint64_t function);
