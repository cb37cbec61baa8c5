#include "profd/settings.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "abi/record.h"
#include "base/clock.h"
#include "base/key_file.h"
#include "base/time/duration.h"
#include "rpc/protocol.h"
#include "unwind/unwinder.h"

/* A decimal number and the rest of the text, with any spaces between them skipped. */
static bool parse_number(const char *text, double *ret, const char **ret_unit)
{
	char *end;
	*ret = strtod(text, &end);
	*ret_unit = end + strspn(end, " \t");
	return isdigit((unsigned char)text[0]) && end == text + strspn(text, "0123456789.");
}

static bool parse_count(const char *text, const char *unit, uint64_t max, uint64_t *ret)
{
	double number;
	const char *rest;
	if (!parse_number(text, &number, &rest) || (*rest && strcasecmp(rest, unit) != 0) ||
	    number < 1 || number > (double)max || number != (double)(uint64_t)number)
		return false;
	*ret = (uint64_t)number;
	return true;
}

static bool parse_size(const char *text, uint64_t min, uint64_t max, uint64_t *ret)
{
	static const char prefixes[] = "kmgt";
	double bytes;
	const char *unit;
	if (!parse_number(text, &bytes, &unit))
		return false;
	const char *prefix = *unit ? strchr(prefixes, tolower((unsigned char)*unit)) : NULL;
	if (prefix) {
		bytes *= (double)(KIB << 10 * (prefix - prefixes));
		unit += 1 + (tolower((unsigned char)unit[1]) == 'i');
	}
	if ((*unit && strcasecmp(unit, "b") != 0) || bytes < (double)min || bytes > (double)max)
		return false;
	*ret = (uint64_t)bytes;
	return true;
}

static bool parse_switch(const char *text, bool *ret)
{
	static const char *const words[] = { "no", "yes", "false", "true", "off", "on", "0", "1" };
	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (strcasecmp(text, words[i]) == 0) {
			*ret = i % 2;
			return true;
		}
	}
	return false;
}

static bool parse_path(const char *text, char path[PATH_MAX])
{
	return snprintf(path, PATH_MAX, "%s", text) < PATH_MAX;
}

static bool set_frequency(struct settings *settings, const char *value)
{
	return parse_count(value, "hz", 25000, &settings->frequency_hz);
}

static bool set_event(struct settings *settings, const char *value)
{
	return event_list_add(&settings->events, value);
}

static bool set_unwinder(struct settings *settings, const char *value)
{
	for (unsigned mode = 0; mode < N_UNWIND_MODES; mode++) {
		if (strcasecmp(value, unwind_mode_name(mode)) == 0) {
			settings->unwinder = mode;
			return true;
		}
	}
	return false;
}

static bool set_stack_size(struct settings *settings, const char *value)
{
	return parse_size(value, 8 * KIB, MAX_STACK_COPY_BYTES, &settings->stack_bytes);
}

static bool set_max_age(struct settings *settings, const char *value)
{
	/* A bare number would be seconds, and "14" would then delete two weeks of history. */
	return value[strspn(value, "0123456789. ")] &&
	       parse_duration(value, &settings->max_age_ns) == 0 &&
	       settings->max_age_ns >= NS_PER_MINUTE && settings->max_age_ns <= 3660 * NS_PER_DAY;
}

static bool set_max_size(struct settings *settings, const char *value)
{
	return parse_size(value, 8 * MIB, 1024 * GIB, &settings->max_history_bytes);
}

static bool set_max_memory(struct settings *settings, const char *value)
{
	return parse_size(value, 64 * MIB, 1024 * GIB, &settings->max_memory_bytes);
}

static bool set_cpu_budget(struct settings *settings, const char *value)
{
	const char *unit;
	return parse_number(value, &settings->cpu_budget_percent, &unit) &&
	       (!*unit || strcmp(unit, "%") == 0) && settings->cpu_budget_percent > 0 &&
	       settings->cpu_budget_percent <= 100;
}

static bool set_socket(struct settings *settings, const char *value)
{
	return value[0] && parse_path(value, settings->socket);
}

static bool set_state_directory(struct settings *settings, const char *value)
{
	return value[0] && parse_path(value, settings->state_directory);
}

static bool set_cgroup(struct settings *settings, const char *value)
{
	/* An empty variable in a script must not widen the profile to the whole machine. */
	return value[0] && parse_path(value, settings->cgroup);
}

static bool set_allow_unsafe_kernel(struct settings *settings, const char *value)
{
	return parse_switch(value, &settings->allow_unsafe_kernel);
}

static bool set_native_only(struct settings *settings, const char *value)
{
	return parse_switch(value, &settings->is_native_only);
}

static bool set_isolated_cpus(struct settings *settings, const char *value)
{
	return parse_switch(value, &settings->samples_isolated_cpus);
}

static bool set_recording(struct settings *settings, const char *value)
{
	return parse_switch(value, &settings->is_recording);
}

static bool set_pid(struct settings *settings, const char *value)
{
	return parse_count(value, "", INT32_MAX, &settings->only_pid);
}

const struct setting setting_table[] = {
	{ "frequency", "HZ", "samples a second on each CPU (99)", "a whole number from 1 to 25000",
	  set_frequency, .short_option = 'F' },
	{ "event", "EVENT", "sample this as well as CPU time; may be repeated", EVENT_SPEC_EXPECTED,
	  set_event, .short_option = 'e' },
	{ "cgroup", "DIR", "sample only this cgroup and those below it", "a directory",
	  .parse = set_cgroup },
	{ "socket", "PATH", "where to listen (" RPC_DEFAULT_SOCKET ")", "a path",
	  .parse = set_socket },
	{ "state-dir", "DIR", "where to keep the history (/var/lib/profd)", "a directory",
	  .parse = set_state_directory },
	{ "max-age", "TIME", "how long to keep history (14d)",
	  "a time with its unit, from 1min to 10 years, such as 14d", .parse = set_max_age },
	{ "max-size", "SIZE", "how much disk history may take (1G)",
	  "a size from 8M to 1T, such as 1G", .parse = set_max_size },
	{ "max-memory", "SIZE", "the cap on tables, and on one answer (512M)",
	  "a size from 64M to 1T, such as 512M", .parse = set_max_memory },
	{ "cpu-budget", "PERCENT", "sample less often past this share of the machine (5)",
	  "a percentage above 0 and up to 100", .parse = set_cpu_budget },
	{ "stack-size", "SIZE", "the most stack to copy for a sample (256K)",
	  "a size from 8K to 1M", .parse = set_stack_size },
	{ "unwinder", "MODE", "fast, libdwfl or verify (fast)", "fast, libdwfl or verify",
	  .parse = set_unwinder },
	{ "native-only", NULL, "show an interpreter's own functions, and not Python's", "yes or no",
	  .parse = set_native_only },
	{ "isolated-cpus", NULL, "interrupt isolated and nohz_full CPUs too", "yes or no",
	  .parse = set_isolated_cpus },
	{ "allow-unsafe-kernel", NULL, "run even on a kernel that sampling may freeze", "yes or no",
	  .parse = set_allow_unsafe_kernel },
	{ "pid", "PID", "sample only this process", "a process id", set_pid,
	  .is_option_only = true },
	{ "recording", NULL, "keep every sample, for profctl record", "yes or no", set_recording,
	  .is_option_only = true },
	{ 0 },
};

struct settings settings_defaults(void)
{
	return (struct settings){ .frequency_hz = 99,
				  .stack_bytes = 256 * KIB,
				  .max_history_bytes = 1 * GIB,
				  .max_memory_bytes = 512 * MIB,
				  .max_age_ns = 14 * NS_PER_DAY,
				  .cpu_budget_percent = 5,
				  .unwinder = UNWIND_FAST,
				  .events = EVENT_LIST_CPU,
				  .socket = RPC_DEFAULT_SOCKET,
				  .state_directory = "/var/lib/profd" };
}

const struct setting *setting_find(const char *name)
{
	for (const struct setting *setting = setting_table; setting->name; setting++)
		if (key_matches(setting->name, name))
			return setting;
	return NULL;
}

const char *settings_update(struct settings *settings, const struct settings *fresh)
{
	settings->frequency_hz = fresh->frequency_hz;
	settings->stack_bytes = fresh->stack_bytes;
	settings->max_history_bytes = fresh->max_history_bytes;
	settings->max_memory_bytes = fresh->max_memory_bytes;
	settings->max_age_ns = fresh->max_age_ns;
	settings->cpu_budget_percent = fresh->cpu_budget_percent;
	settings->unwinder = fresh->unwinder;
	if (memcmp(&settings->events, &fresh->events, sizeof(fresh->events)) != 0)
		return "list of events";
	if (settings->is_native_only != fresh->is_native_only)
		return "native-only";
	if (settings->samples_isolated_cpus != fresh->samples_isolated_cpus)
		return "isolated-cpus";
	return strcmp(settings->cgroup, fresh->cgroup)			   ? "cgroup"
	       : strcmp(settings->socket, fresh->socket)		   ? "socket"
	       : strcmp(settings->state_directory, fresh->state_directory) ? "state-dir"
									   : NULL;
}
