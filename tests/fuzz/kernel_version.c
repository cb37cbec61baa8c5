/* A kernel's release, a NUL, and its version. */
#include "base/kernel/version.h"

#include <assert.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(free) char *release = strndup((const char *)data, size);
	size_t used = MIN(strlen(release) + 1, size);
	CLEANUP(free) char *version = strndup((const char *)data + used, size - used);
	enum kernel_verdict verdict = kernel_judge(release, version);
	assert(strstr(version, "Debian ") || verdict == kernel_judge(release, ""));
	return 0;
}
