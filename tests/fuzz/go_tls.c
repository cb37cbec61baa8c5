/* The code by which Go loads g. No more than MAX_G_LOAD_BYTES of it may decide the offset. */
#include "runtime/go_tls.h"

#include <assert.h>
#include <elf.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint64_t offset = go_tls_offset(EM_X86_64, reader_over(data, size));
	assert(offset % 8 == 0 && offset <= 1ULL << 31);
	assert(offset == go_tls_offset(EM_X86_64, reader_over(data, MIN(size, MAX_G_LOAD_BYTES))));
	return 0;
}
