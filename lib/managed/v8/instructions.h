/* What V8's decoder needs to know of the machine. Each has a file. */
#pragma once

#include "managed/memory.h"

enum {
	EXIT_BYTES = 4
};

extern const struct v8_instructions {
	int alignment;
	int branch_bytes; /* of a check's, and about those of a call */
} v8_instructions;

/* Whether @bytes begin with such a branch. The distance counts from its end. */
bool v8_decode_branch(const uint8_t *bytes, int64_t *ret_distance);

/* Whether the exit at @address has twice the usual size. */
bool v8_is_long_exit(struct memory *memory, uint64_t address);
