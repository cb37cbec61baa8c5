/*
 * elfutils allocates what a table asks for: five bytes that name a large register take gigabytes,
 * and each saved state takes as much again. So it is given only what has been read here first.
 */
#pragma once

#include "base/reader.h"

/* Each is several times what compilers write. */
enum {
	MAX_INSTRUCTION_BYTES = 256 * KIB,
	MAX_EXPRESSION_BYTES = 128,
	MAX_REGISTER_NUMBER = 255,
	MAX_SAVED_STATES = 64,
};

/*
 * Whether the call frame instructions that are left in @reader are well formed, and within these.
 * They may include the machine's @own_opcode, which means something else on another.
 */
bool frame_instructions_are_modest(struct reader reader, size_t address_size, unsigned own_opcode);
