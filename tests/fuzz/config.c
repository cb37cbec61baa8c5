/* profd.conf. What is accepted is within its limits, and every refusal gives a reason. */
#include <assert.h>
#include <stdarg.h>

#include "base/clock.h"
#include "memory_file.h"
#include "profd/config_file.h"
#include "profd/log.h"
#include "unwind/unwinder.h"

static unsigned n_messages;

void log_message(const char *format, ...)
{
	char line[1024];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	n_messages++;
}

int log_error(UNUSED int err, UNUSED const char *format, ...)
{
	abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(fclose) FILE *file = fdopen(memory_file(data, size), "r");
	struct settings settings = settings_defaults();
	n_messages = 0;
	int err = config_parse(file, "input", &settings);
	assert((err < 0) == (n_messages > 0));
	if (err < 0)
		return 0;
	assert(settings.frequency_hz >= 1 && settings.frequency_hz <= 25000);
	assert(settings.stack_bytes >= 8 * KIB && settings.stack_bytes <= MIB);
	assert(settings.max_history_bytes >= 8 * MIB && settings.max_memory_bytes >= 64 * MIB);
	assert(settings.max_age_ns >= NS_PER_MINUTE);
	assert(settings.cpu_budget_percent > 0 && settings.cpu_budget_percent <= 100);
	assert(settings.unwinder < N_UNWIND_MODES);
	assert(settings.socket[0] && settings.state_directory[0]);
	assert(!settings.is_recording && !settings.pids.n);
	return 0;
}
