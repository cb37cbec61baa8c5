/* profctl status: is the daemon healthy, and what does it cost? */
#include <stdarg.h>

#include "base/time/timespec.h"
#include "format/text/units.h"
#include "profctl/cli/message.h"
#include "profctl/print/prometheus.h"
#include "profctl/print/rows.h"

struct status_options {
	struct row_options rows;
	bool prometheus;
	const char *socket_path;
};

static const struct flag flags[] = {
	JSON_FLAG(struct status_options),
	{ 0, "prometheus", NULL, "print metrics in Prometheus's text format", flag_true,
	  offsetof(struct status_options, prometheus) },
	{ 0, "socket", "PATH", "the daemon's socket", flag_text,
	  offsetof(struct status_options, socket_path) },
	{ 0 },
};

static const struct command_help help = {
	"Shows whether profd is healthy, what it costs, and what became of every sample since it\n"
	"started.",
	"  profctl status\n"
	"  profctl status --json | jq .samples.lost\n"
	"  profctl status --prometheus | sponge /var/lib/prometheus/node-exporter/profd.prom\n",
};

#define COUNT(object, field) count_text(count_field(object, field)).text
#define BYTES(object, field) bytes_text(count_field(object, field)).text

/* Begins a line under @heading, or goes on with it if that is NULL. */
static PRINTF(2) void say(const char *heading, const char *format, ...)
{
	char text[1024];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	if (heading)
		printf("\n%10s%s", heading, *heading ? ": " : "  ");
	text_write(stdout, text, TEXT_LINE);
}

static void say_reasons(const char *heading, uint64_t count, uint64_t whole, json_t *reasons)
{
	if (count == 0)
		return;
	say(heading, "%s (%s)", count_text(count).text, percent_text(share_of(count, whole)).text);
	const char *reason, *separator = ":";
	json_t *value;
	json_object_foreach(reasons, reason, value)
		if (json_integer_value(value) > 0) {
			say(NULL, "%s %s %s", separator, count_text(json_integer_value(value)).text,
			    reason);
			separator = ",";
		}
}

static void say_sampling(const json_t *status)
{
	const json_t *rate = json_object_get(status, "rate");
	const char *scope = string_field(status, "scope");
	double hz = json_number_value(json_object_get(rate, "current_hz"));
	double configured_hz = json_number_value(json_object_get(rate, "configured_hz"));
	say("Sampling", "%s%s, on %s CPUs at %g Hz", *scope ? "the cgroup " : "the whole machine",
	    scope, COUNT(status, "cpus"), hz);
	if (hz != configured_hz)
		say(NULL, ", in place of %g Hz", configured_hz);
	if (*string_field(rate, "reason"))
		say(NULL, " (%s)", string_field(rate, "reason"));
	const json_t *left_out = json_object_get(status, "cpus_left_out");
	for (size_t i = 0; i < json_array_size(left_out); i++)
		say(i ? NULL : "Left out", "%s %lld", i ? "," : "the isolated CPUs",
		    json_integer_value(json_array_get(left_out, i)));
	if (json_array_size(left_out))
		say(NULL, "; isolated-cpus = yes takes them in");

	const json_t *samples = json_object_get(status, "samples");
	uint64_t kept = count_field(samples, "kept"), lost = count_field(samples, "lost");
	say("Samples", "%s taken = %s kept + %s idle + %s lost", COUNT(samples, "taken"),
	    count_text(kept).text, COUNT(samples, "idle"), count_text(lost).text);
	const json_t *events = json_object_get(status, "events");
	for (size_t i = 0; json_array_size(events) > 1 && i < json_array_size(events); i++)
		say(i ? "" : "Events", "%s kept of %s", COUNT(json_array_get(events, i), "kept"),
		    string_field(json_array_get(events, i), "name"));
	say_reasons("Lost", lost, kept + lost, json_object_get(status, "lost_by_reason"));
	if (kept)
		say("Complete", "%s stacks (%s)", COUNT(samples, "complete"),
		    percent_text(share_of(count_field(samples, "complete"), kept)).text);
	say_reasons("Truncated", count_field(samples, "truncated"), kept,
		    json_object_get(status, "truncated_by_reason"));

	const json_t *lifetimes = json_object_get(status, "lifetimes");
	if (count_field(lifetimes, "starts") || count_field(lifetimes, "exits"))
		say("Processes", "%s starts and %s exits", COUNT(lifetimes, "starts"),
		    COUNT(lifetimes, "exits"));

	const json_t *containers = json_object_get(status, "containers");
	if (count_field(containers, "named") || count_field(containers, "unnamed"))
		say("Containers", "%s with a name and %s without", COUNT(containers, "named"),
		    COUNT(containers, "unnamed"));

	const json_t *growth = json_object_get(status, "memory_growth");
	if (count_field(growth, "kept"))
		say("Growth", "%s samples of memory-growth", COUNT(growth, "kept"));

	const json_t *looks = json_object_get(status, "looks");
	if (json_is_object(looks))
		say("Waits",
		    "a look every %s; %s stacks copied, %s thinned out, %s given up, %s lost",
		    duration_text(count_field(looks, "period_ns")).text, COUNT(looks, "copies"),
		    COUNT(looks, "thinned"), COUNT(looks, "stackless"), COUNT(looks, "lost"));

	const json_t *unwind = json_object_get(status, "unwind");
	say("Unwinder", "%s, with elfutils %s%s", string_field(unwind, "mode"),
	    string_field(unwind, "elfutils"),
	    json_is_true(json_object_get(unwind, "real_tracker")) ? " and its process tracker"
								  : "");
	if (count_field(unwind, "compared"))
		say(NULL, "; %s stacks compared, %s disagreed", COUNT(unwind, "compared"),
		    COUNT(unwind, "disagreed"));
}

static void say_cost(const json_t *status)
{
	const json_t *cost = json_object_get(status, "cost");
	uint64_t cpu_ns = count_field(cost, "monitor_cpu_ns") + count_field(cost, "worker_cpu_ns") +
			  count_field(cost, "reader_cpu_ns");
	say("CPU", "%s in profd's own processes, %.2f%% of one core", duration_text(cpu_ns).text,
	    100 * share_of(cpu_ns, count_field(status, "uptime_ns")));
	say("Memory", "%s resident; the ring buffers take %s", BYTES(cost, "resident_bytes"),
	    BYTES(cost, "ring_bytes"));

	const json_t *tables = json_object_get(status, "tables");
	say("Tracking", "%s processes and %s files (%s)", COUNT(tables, "processes"),
	    COUNT(tables, "files"), BYTES(tables, "file_bytes"));
	if (count_field(tables, "lost_side_band_events"))
		say(NULL, "; %s process events were lost", COUNT(tables, "lost_side_band_events"));
}

static void say_history(const json_t *history)
{
	say("History", "%s on disk", BYTES(history, "bytes"));
	if (count_field(history, "oldest_ns"))
		say(NULL, ", back to %s",
		    time_text(count_field(history, "oldest_ns"), TIME_FULL).text);
	if (count_field(history, "last_write_ns"))
		say("", "last written %s",
		    time_text(count_field(history, "last_write_ns"), TIME_FULL).text);
	if (*string_field(history, "write_error"))
		say("", "cannot be written: %s; %s samples wait in memory",
		    string_field(history, "write_error"), COUNT(history, "unwritten_samples"));
	if (count_field(history, "dropped_samples"))
		say("", "%s samples were dropped unwritten", COUNT(history, "dropped_samples"));
	if (*string_field(history, "set_aside"))
		say("", "a damaged store was set aside as %s", string_field(history, "set_aside"));
}

static void print_status(const json_t *status)
{
	const json_t *warnings = json_object_get(status, "warnings");
	size_t n_warnings = json_array_size(warnings);
	say(NULL, "profd %s is running", string_field(status, "version"));
	if (n_warnings)
		say(NULL, ", with %zu warning%s", n_warnings, n_warnings == 1 ? "" : "s");
	for (size_t i = 0; i < n_warnings; i++)
		say("Warning", "%s", json_string_value(json_array_get(warnings, i)) ?: "");

	const json_t *worker = json_object_get(status, "worker");
	say("Since", "%s (%s)", time_text(count_field(status, "started_ns"), TIME_FULL).text,
	    duration_text(count_field(status, "uptime_ns")).text);
	say("Processes", "monitor %ju, worker %ju", (uintmax_t)count_field(status, "monitor_pid"),
	    (uintmax_t)count_field(worker, "pid"));
	if (count_field(worker, "restarts"))
		say(NULL, "; restarts of the worker: %s", COUNT(worker, "restarts"));
	say_sampling(status);
	say_cost(status);
	say_history(json_object_get(status, "history"));
	putchar('\n');
}

int verb_status(struct selection *selection, int argc, char **argv)
{
	struct status_options options = { .socket_path = selection->backend.socket_path };
	const struct flag_group groups[] = { { "Options", flags, &options }, { 0 } };
	int exit_status = parse_command_line(argc, argv, &help, groups);
	if (exit_status)
		return exit_status;
	if (options.prometheus && options.rows.json)
		return FAIL_USAGE("give --json or --prometheus, not both");

	json_auto_t *status = NULL;
	struct error error;
	int err = daemon_status(options.socket_path, &status, &error);
	if (options.prometheus)
		print_prometheus(status);
	if (err < 0)
		return write_failure(stderr, err, &error);
	if (options.rows.json)
		return print_json(TAKE(status));
	if (!options.prometheus)
		print_status(status);
	return 0;
}
