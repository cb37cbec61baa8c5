#include "profctl/print/prometheus.h"

#include "profctl/print/rows.h"

enum shape {
	SHAPE_NUMBER,
	SHAPE_SECONDS,	 /* from nanoseconds */
	SHAPE_LENGTH,	 /* of an array */
	SHAPE_NOT_EMPTY, /* of a string */
	SHAPE_REASONS,	 /* an object of numbers, each a series */
};

/* A name that ends in _total is a counter's. A row with no help is one more series of the last. */
static const struct metric {
	const char *name;
	const char *labels;
	const char *object; /* in the status, or NULL for the status itself */
	const char *field;
	enum shape shape;
	const char *help;
} metrics[] = {
	{ "warnings", "", NULL, "warnings", SHAPE_LENGTH, "Warnings that profctl status shows." },
	{ "start_time_seconds", "", NULL, "started_ns", SHAPE_SECONDS, "When profd started." },
	{ "cpus", "", NULL, "cpus", SHAPE_NUMBER, "CPUs that are sampled." },
	{ "sample_rate_hertz", "", "rate", "current_hz", SHAPE_NUMBER,
	  "Samples a second on each CPU." },
	{ "configured_sample_rate_hertz", "", "rate", "configured_hz", SHAPE_NUMBER,
	  "The rate while profd is within its CPU budget." },
	{ "samples_total", "{fate=\"kept\"}", "samples", "kept", SHAPE_NUMBER,
	  "Samples taken, by what became of them." },
	{ "samples_total", "{fate=\"idle\"}", "samples", "idle", SHAPE_NUMBER, NULL },
	{ "samples_total", "{fate=\"lost\"}", "samples", "lost", SHAPE_NUMBER, NULL },
	{ "lost_samples_total", "", NULL, "lost_by_reason", SHAPE_REASONS, "Samples lost." },
	{ "lost_ends_total", "", "pending", "lost_ends", SHAPE_NUMBER,
	  "Ends of waits and of allocations that were lost." },
	{ "untracked_total", "", "pending", "untracked", SHAPE_NUMBER,
	  "Waits and allocations that found no room in a table." },
	{ "complete_stacks_total", "", "samples", "complete", SHAPE_NUMBER,
	  "Stacks that reach their outermost frame." },
	{ "truncated_stacks_total", "", NULL, "truncated_by_reason", SHAPE_REASONS,
	  "Stacks that do not reach their outermost frame." },
	{ "compared_stacks_total", "", "unwind", "compared", SHAPE_NUMBER,
	  "Stacks that both unwinders walked." },
	{ "disputed_stacks_total", "", "unwind", "disagreed", SHAPE_NUMBER,
	  "Stacks on which the unwinders disagreed." },
	{ "cpu_seconds_total", "{process=\"monitor\"}", "cost", "monitor_cpu_ns", SHAPE_SECONDS,
	  "CPU time of profd's own processes." },
	{ "cpu_seconds_total", "{process=\"worker\"}", "cost", "worker_cpu_ns", SHAPE_SECONDS,
	  NULL },
	{ "cpu_seconds_total", "{process=\"reader\"}", "cost", "reader_cpu_ns", SHAPE_SECONDS,
	  NULL },
	{ "resident_memory_bytes", "", "cost", "resident_bytes", SHAPE_NUMBER,
	  "Private memory of profd's own processes." },
	{ "ring_buffer_bytes", "", "cost", "ring_bytes", SHAPE_NUMBER, "Memory in ring buffers." },
	{ "copied_stack_bytes_total", "", "cost", "stack_bytes", SHAPE_NUMBER,
	  "User stack copied for unwinding." },
	{ "tracked_processes", "", "tables", "processes", SHAPE_NUMBER,
	  "Processes whose mappings are known." },
	{ "tracked_files", "", "tables", "files", SHAPE_NUMBER, "Mapped files that are known." },
	{ "file_table_bytes", "", "tables", "file_bytes", SHAPE_NUMBER,
	  "Memory in symbol and unwind tables." },
	{ "lost_process_events_total", "", "tables", "lost_side_band_events", SHAPE_NUMBER,
	  "Notices of mmap, exec, fork and exit that were lost." },
	{ "worker_restarts_total", "", "worker", "restarts", SHAPE_NUMBER,
	  "Restarts of the worker." },
	{ "history_bytes", "", "history", "bytes", SHAPE_NUMBER, "Disk space of the history." },
	{ "history_oldest_timestamp_seconds", "", "history", "oldest_ns", SHAPE_SECONDS,
	  "How far back the history goes, or 0." },
	{ "history_last_write_timestamp_seconds", "", "history", "last_write_ns", SHAPE_SECONDS,
	  "When the history was last written, or 0." },
	{ "history_write_failing", "", "history", "write_error", SHAPE_NOT_EMPTY,
	  "Whether the last write of the history failed." },
	{ "history_unwritten_samples", "", "history", "unwritten_samples", SHAPE_NUMBER,
	  "Samples that wait in memory to be written." },
	{ "history_dropped_samples_total", "", "history", "dropped_samples", SHAPE_NUMBER,
	  "Samples that never reached the disk." },
};

static void print_heading(const char *name, const char *help)
{
	const char *suffix = strrchr(name, '_');
	printf("# HELP profd_%s %s\n# TYPE profd_%s %s\n", name, help, name,
	       suffix && strcmp(suffix, "_total") == 0 ? "counter" : "gauge");
}

static void print_label(const char *before, const char *key, const char *raw)
{
	CLEANUP(free) char *text = text_clean(raw, TEXT_LINE);
	printf("%s%s=\"", before, key);
	for (const char *next = text; next && *next; next++)
		printf(strchr("\"\\", *next) ? "\\%c" : "%c", *next);
	putchar('"');
}

static void print_reasons(const char *name, json_t *counts)
{
	const char *reason;
	json_t *count;
	json_object_foreach(counts, reason, count) {
		printf("profd_%s", name);
		print_label("{", "reason", reason);
		printf("} %jd\n", (intmax_t)json_integer_value(count));
	}
}

static void print_metric(const struct metric *metric, const json_t *status)
{
	const json_t *owner = metric->object ? json_object_get(status, metric->object) : status;
	json_t *value = json_object_get(owner, metric->field);
	/* A daemon of another version may lack a field, and a made-up 0 would mislead. */
	if (!value)
		return;
	if (metric->help)
		print_heading(metric->name, metric->help);
	if (metric->shape == SHAPE_REASONS) {
		print_reasons(metric->name, value);
		return;
	}

	uint64_t number = metric->shape == SHAPE_LENGTH	     ? json_array_size(value)
			  : metric->shape == SHAPE_NOT_EMPTY ? json_string_length(value) > 0
							     : count_field(owner, metric->field);
	printf("profd_%s%s ", metric->name, metric->labels);
	if (metric->shape == SHAPE_SECONDS)
		printf("%.3f\n", (double)number / NS_PER_S);
	else
		printf("%ju\n", (uintmax_t)number);
}

void print_prometheus(const json_t *status)
{
	print_heading("up", "Whether profd answers.");
	printf("profd_up %d\n", status != NULL);
	if (!status)
		return;

	const json_t *unwind = json_object_get(status, "unwind");
	print_heading("info", "Which profd runs, and on what.");
	print_label("profd_info{", "version", string_field(status, "version"));
	print_label(",", "elfutils", string_field(unwind, "elfutils"));
	print_label(",", "unwinder", string_field(unwind, "mode"));
	print_label(",", "scope", string_field(status, "scope"));
	puts("} 1");
	for (size_t i = 0; i < ARRAY_SIZE(metrics); i++)
		print_metric(&metrics[i], status);

	const json_t *events = json_object_get(status, "events");
	if (json_array_size(events))
		print_heading("event_samples_total", "Samples kept, by event.");
	for (size_t i = 0; i < json_array_size(events); i++) {
		const json_t *event = json_array_get(events, i);
		print_label("profd_event_samples_total{", "event", string_field(event, "name"));
		printf("} %ju\n", (uintmax_t)count_field(event, "kept"));
	}
}
