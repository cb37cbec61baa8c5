#include <string.h>

#include "managed/v8/instructions.h"

const struct v8_instructions v8_instructions = { .alignment = 1, .branch_bytes = 6 };

bool v8_decode_branch(const uint8_t *bytes, int64_t *ret_distance)
{
	int32_t distance;
	memcpy(&distance, bytes + 2, sizeof(distance));
	*ret_distance = distance;
	return bytes[0] == 0x0f && bytes[1] >> 4 == 8;
}

bool v8_is_long_exit(UNUSED struct memory *memory, UNUSED uint64_t address)
{
	return false;
}
