/*
 * Finds the part of a function that gcc has moved away, which is never exported. It goes by the
 * unwind table, since a container's file may have been copied without its instructions.
 */
#pragma once

#include "object/image.h"

/* Its start, or 0. */
uint64_t cold_part_find(const struct image *image, uint64_t function);
