/* A file of folded stacks. */
#include "foreign.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(foreign_release) struct foreign foreign = { 0 };
	check_foreign(foreign_read_folded(data, size, &foreign), &foreign);
	return 0;
}
