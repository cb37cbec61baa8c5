/* What the naming of PLT stubs needs to know of a machine: see object/machine.h. */
#pragma once

#include "object/image.h"

enum {
	MAX_PLT_STUB_SIZE = 32
};

struct plt_decoder {
	/* The address that stubs find in a register, and add to. NULL if they need none. */
	uint64_t (*find_got)(const struct image *image);

	/*
	 * Reads the stub at @address, with which @code begins. Returns how far on the next may
	 * begin, which is never 0. Sets the slot that it jumps through, or 0 if it is no stub.
	 */
	uint32_t (*decode)(struct reader code, uint64_t address, uint64_t got, uint64_t *ret_slot);
};
