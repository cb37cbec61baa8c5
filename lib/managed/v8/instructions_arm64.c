#include <string.h>

#include "managed/v8/instructions.h"
#include "unwind/arch/arm64.h"

const struct v8_instructions v8_instructions = { .alignment = ARM64_INSTRUCTION_BYTES,
						 .branch_bytes = ARM64_INSTRUCTION_BYTES };

bool v8_decode_branch(const uint8_t *bytes, int64_t *ret_distance)
{
	uint32_t instruction;
	memcpy(&instruction, bytes, sizeof(instruction));
	*ret_distance = (int64_t)arm64_target(instruction, 0) - ARM64_INSTRUCTION_BYTES;
	return arm64_is_conditional(instruction);
}

/* In a build with control-flow integrity, a call's exit begins with a bti. */
bool v8_is_long_exit(struct memory *memory, uint64_t address)
{
	return arm64_is_hint(memory_uint(memory, address, ARM64_INSTRUCTION_BYTES));
}
