#include "profd/settings.h"

#include <string.h>

#include "abi/record.h"
#include "base/clock.h"
#include "rpc/protocol.h"
#include "unwind/unwinder.h"

static const char *flag_frequency(const char *text, void *field)
{
	return parse_count(text, "hz", 25000, field) ? NULL
						     : "expected a whole number from 1 to 25000";
}

/* An empty list stands for one that no option has named yet. */
static const char *flag_events(const char *text, void *field)
{
	struct event_list *list = field;
	if (!list->n)
		*list = (struct event_list)EVENT_LIST_CPU;
	return event_list_add(list, text) ? NULL : "expected " EVENT_SPEC_EXPECTED;
}

static const char *flag_unwinder(const char *text, void *field)
{
	for (unsigned mode = 0; mode < N_UNWIND_MODES; mode++) {
		if (strcasecmp(text, unwind_mode_name(mode)) == 0) {
			*(unsigned *)field = mode;
			return NULL;
		}
	}
	return "expected fast, libdwfl or verify";
}

static const char *flag_stack_size(const char *text, void *field)
{
	return parse_size(text, 8 * KIB, MAX_STACK_COPY_BYTES, field)
		       ? NULL
		       : "expected a size from 8K to 1M";
}

static const char *flag_max_age(const char *text, void *field)
{
	return parse_duration_within(text, NS_PER_MINUTE, 3660 * NS_PER_DAY, field)
		       ? NULL
		       : "expected a time with its unit, from 1min to 10 years, such as 14d";
}

static const char *flag_max_size(const char *text, void *field)
{
	return parse_size(text, 8 * MIB, 1024 * GIB, field)
		       ? NULL
		       : "expected a size from 8M to 1T, such as 1G";
}

static const char *flag_max_memory(const char *text, void *field)
{
	return parse_size(text, 64 * MIB, 1024 * GIB, field)
		       ? NULL
		       : "expected a size from 64M to 1T, such as 512M";
}

static const char *flag_cpu_budget(const char *text, void *field)
{
	return parse_number(text, "%", 100, field) ? NULL
						   : "expected a percentage above 0 and up to 100";
}

static const char *flag_pid(const char *text, void *field)
{
	struct pid_list *list = field;
	uint64_t pid;
	if (!parse_count(text, "", N_POSSIBLE_PIDS - 1, &pid))
		return "expected a process id";
	for (size_t i = 0; i < list->n; i++)
		if (list->items[i] == pid)
			return NULL;
	if (list->n == MAX_NAMED_PIDS)
		return "more than 512 processes";
	list->items[list->n++] = pid;
	return NULL;
}

#define AT(member) offsetof(struct settings, member)

const struct flag setting_flags[] = {
	{ 'F', "frequency", "HZ", "samples a second on each CPU (99)", flag_frequency,
	  AT(frequency_hz) },
	{ 'e', "event", "EVENT", "sample this as well as CPU time; may be repeated", flag_events,
	  AT(events) },
	/* Not empty: an empty variable in a script must not widen the profile to the whole machine.
	 */
	{ 0, "cgroup", "DIR", "sample only this cgroup and those below it", flag_path, AT(cgroup) },
	{ 0, "socket", "PATH", "where to listen (" RPC_DEFAULT_SOCKET ")", flag_path, AT(socket) },
	{ 0, "state-dir", "DIR", "where to keep the history (/var/lib/profd)", flag_path,
	  AT(state_directory) },
	{ 0, "max-age", "TIME", "how long to keep history (14d)", flag_max_age, AT(max_age_ns) },
	{ 0, "max-size", "SIZE", "how much disk history may take (1G)", flag_max_size,
	  AT(max_history_bytes) },
	{ 0, "max-memory", "SIZE", "how much memory the worker may take (512M)", flag_max_memory,
	  AT(max_memory_bytes) },
	{ 0, "cpu-budget", "PERCENT", "sample less often past this share of the machine (5)",
	  flag_cpu_budget, AT(cpu_budget_percent) },
	{ 0, "stack-size", "SIZE", "the most stack to copy for a sample (256K)", flag_stack_size,
	  AT(stack_bytes) },
	{ 0, "unwinder", "MODE", "fast, libdwfl or verify (fast)", flag_unwinder, AT(unwinder) },
	{ 0, "native-only", NULL, "read no runtime's frames", flag_true, AT(is_native_only) },
	{ 0, "no-starts", NULL, "do not count the starts and exits of processes", flag_true,
	  AT(omits_lifetimes) },
	{ 0, "no-memory-growth", NULL, "do not follow the memory of processes", flag_true,
	  AT(omits_growth) },
	{ 0, "no-looks", NULL, "do not look at blocked threads once a second", flag_true,
	  AT(omits_looks) },
	{ 0, "keep-arguments", NULL, "store the arguments of processes, which may be secret",
	  flag_true, AT(keeps_arguments) },
	{ 0, "isolated-cpus", NULL, "interrupt isolated and nohz_full CPUs too", flag_true,
	  AT(samples_isolated_cpus) },
	{ 0, "allow-unsafe-kernel", NULL, "run even on a kernel that sampling may freeze",
	  flag_true, AT(allow_unsafe_kernel) },
	{ 0 },
};

const struct flag recording_flags[] = {
	{ 0, "pid", "PID", "only this process and its descendants; may be repeated", flag_pid,
	  AT(pids) },
	{ 0, "recording", NULL, "keep every sample", flag_true, AT(is_recording) },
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

unsigned settings_extras(const struct settings *settings)
{
	const struct event_spec *growth = event_list_find(&settings->events, SOURCE_GROWTH);
	return (settings_look_at_waits(settings) ? EXTRA_LOOKS : 0) |
	       (growth && growth->is_default ? EXTRA_GROWTH : 0);
}

void settings_refuse_extras(struct settings *settings, unsigned extras)
{
	settings->refused_extras = extras & settings_extras(settings);
	if (settings->refused_extras & EXTRA_LOOKS)
		settings->omits_looks = true;
	if (settings->refused_extras & EXTRA_GROWTH)
		event_list_remove_defaults(&settings->events);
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
	if (settings->omits_lifetimes != fresh->omits_lifetimes)
		return "no-starts";
	if (settings->omits_looks != fresh->omits_looks)
		return "no-looks";
	if (settings->keeps_arguments != fresh->keeps_arguments)
		return "keep-arguments";
	if (settings->samples_isolated_cpus != fresh->samples_isolated_cpus)
		return "isolated-cpus";
	return strcmp(settings->cgroup, fresh->cgroup)			   ? "cgroup"
	       : strcmp(settings->socket, fresh->socket)		   ? "socket"
	       : strcmp(settings->state_directory, fresh->state_directory) ? "state-dir"
									   : NULL;
}
