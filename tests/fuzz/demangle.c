/* C++ and Rust symbols. Seed it with real ones, one to a file. */
#include "symbol/demangle.h"

#include <assert.h>
#include <string.h>

#include "base/macro.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(free) char *name = strndup((const char *)data, size);
	char scratch[MAX_NAME_SIZE];
	const char *text = demangle(name, scratch);
	assert(text == name || (text[0] && strlen(text) < MAX_NAME_SIZE));
	return 0;
}
