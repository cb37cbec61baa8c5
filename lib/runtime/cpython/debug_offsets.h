/*
 * Reads _Py_DebugOffsets, in which CPython describes its own layout from 3.13. That is a row of
 * sections, each a structure's size and then offsets in it. It names nothing, and every release has
 * added fields and sections. So a section is known by its shape and not by its place.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "abi/python_layout.h"

enum {
	N_DEBUG_OFFSETS_WORDS = 256 /* more than it has */
};

/* False, with @ret_is_free_threaded untouched, if these first words of _PyRuntime are not it. */
bool debug_offsets_kind(const uint64_t words[N_DEBUG_OFFSETS_WORDS], bool *ret_is_free_threaded);

/*
 * Changes what it describes in @layout, which has the binary's version and otherwise the nearest
 * known layout. False, and @layout is of no use, if a section is missing or does not fit.
 */
bool debug_offsets_apply(const uint64_t words[N_DEBUG_OFFSETS_WORDS], struct python_layout *layout);
