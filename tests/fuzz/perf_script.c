/* The text of `perf script`, and whatever else a file may be taken for. */
#include "format/other_formats.h"
#include "input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(input_release) struct input input = { 0 };
	other_format_of(data, size);
	check_input(input_read_perf_script(data, size, &input), &input);
	return 0;
}
