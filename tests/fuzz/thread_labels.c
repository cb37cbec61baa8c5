/* The labels in a thread's memory. Whatever they hold, they pass for no label of profd's own. */
#include "pipeline/labels/labels.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(profile_free) struct profile *profile = profile_new();
	int id = thread_labels_add(profile, 0, (const struct thread_label *)data, size);
	assert(id >= 0);
	const char *lines = profile_string(profile, profile->labels.items[id].extra);
	for (size_t n = 0; *lines; n++) {
		size_t length = strcspn(lines, "\n");
		assert(n < MAX_THREAD_LABELS && strcspn(lines, "=") - 1 < length - 2);
		assert(strncmp(lines, "host=", strlen("host=")) != 0);
		lines += length + !!lines[length];
	}
	return 0;
}
