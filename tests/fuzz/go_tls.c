/* The code by which Go loads g. No more than MAX_G_LOAD_BYTES of it may decide the offset. */
#include <assert.h>

#include "object/machine.h"
#include "runtime/go_frames.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct go_frame_shape *shape = MACHINE_PART(go_frame_shape, EM_X86_64);
	uint64_t offset = shape->find_g_load(reader_over(data, size));
	assert(offset % 8 == 0 && offset <= 1ULL << 31);
	assert(offset == shape->find_g_load(reader_over(data, MIN(size, MAX_G_LOAD_BYTES))));
	return 0;
}
