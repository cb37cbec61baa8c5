#include "runtime/cold_part.h"
#include "runtime/cpython/cold_part.h"

/* Only plain jumps reach that far, and a tail call is one too. So the instructions do not tell. */
uint64_t find_cold_part(const struct image *image, uint64_t function)
{
	return cold_part_find(image, function);
}
