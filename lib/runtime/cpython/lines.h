/* CPython's tables of lines. They come from the process, so any bytes may be in them. */
#pragma once

#include "base/reader.h"

/* The line of the instruction at @position, which also gives the table's form; or 0. */
uint32_t cpython_find_line(struct reader lines, uint32_t first_line, uint32_t position);
