/* A file of folded stacks. */
#include "input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(input_release) struct input input = { 0 };
	check_input(input_read_folded(data, size, &input), &input);
	return 0;
}
