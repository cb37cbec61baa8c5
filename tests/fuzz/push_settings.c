/* profd-push.conf. What is accepted is within its limits, and every refusal gives a reason. */
#include <assert.h>

#include "base/clock.h"
#include "memory_file.h"
#include "profd-push/settings.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(fclose) FILE *file = fdopen(memory_file(data, size), "r");
	CLEANUP(free) char *said = NULL;
	size_t said_size;
	FILE *log = open_memstream(&said, &said_size);
	struct push_settings settings;
	push_settings_init(&settings);
	int err = push_settings_read(file, "input", &settings, log);
	fclose(log);
	assert((err < 0) == (said_size > 0));
	if (err < 0)
		return 0;
	assert(settings.interval_ns >= NS_PER_S && NS_PER_HOUR % settings.interval_ns == 0);
	assert(settings.timeout_ns >= NS_PER_S && settings.backfill_ns >= 0);
	assert(!strpbrk(settings.servers[ENGINE_PYROSCOPE].tenant, "\r\n"));
	for (enum engine_id engine = 0; engine < N_ENGINES; engine++)
		assert(!strchr(settings.servers[engine].url, '@'));
	struct label_line label;
	for (const char *lines = settings.labels; next_label(&lines, &label);)
		assert(pyroscope_allows_key(label.key) && label.value.length);
	return 0;
}
