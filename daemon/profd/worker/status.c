#include "profd/worker/status.h"

#include "pressure/mounts.h"
#include "profd/worker/sandbox.h"
#include "profd/worker/usage.h"
#include "ring/rings.h"
#include "rpc/protocol.h"

#define NUMBER(value) ((json_int_t)(value))

/* A path need not be UTF-8, and JSON must be. */
static json_t *path_json(const char *path)
{
	return json_string(path) ?: json_string("(not UTF-8)");
}

/* Takes @n from @counts, which have @whole between them, in proportion. */
static void take_in_proportion(uint64_t *counts, size_t n_counts, uint64_t n, uint64_t whole)
{
	for (size_t i = 0; i < n_counts && whole; i++) {
		uint64_t part = (unsigned __int128)n * counts[i] / whole;
		whole -= counts[i];
		counts[i] -= part;
		n -= part;
	}
}

/* A sample that never reached the disk is no longer kept. Which ones they were is not known. */
static struct totals less_unwritten(struct totals totals)
{
	uint64_t kept = totals_kept(&totals);
	totals.died_unwritten = MIN(totals.died_unwritten, kept);
	totals.dropped = MIN(totals.dropped, kept - totals.died_unwritten);
	uint64_t n = totals.died_unwritten + totals.dropped;
	take_in_proportion(totals.kept, N_UNWIND_STOPS, n, kept);
	take_in_proportion(totals.kept_by_event, MAX_EVENT_SPECS, n,
			   MAX(sum_counts(totals.kept_by_event, MAX_EVENT_SPECS), n));
	totals.lost[LOSS_WORKER_RESTART] += totals.died_unwritten;
	return totals;
}

static json_t *samples_json(const struct totals *totals, const struct unsent_counts *unsent,
			    uint64_t n_pending)
{
	uint64_t kept = totals_kept(totals), complete = totals->kept[UNWIND_COMPLETE];
	uint64_t unread = unsent_lost(unsent) + totals->skipped;
	/* Samples that came after the question may still wait for a file. */
	uint64_t taken =
		unsent->idle + unread + totals->read + totals_pending_growth(totals) - n_pending;
	return json_pack("{sI sI sI sI sI sI}", "taken", NUMBER(taken), "kept", NUMBER(kept),
			 "idle", NUMBER(unsent->idle), "lost",
			 NUMBER(unread + totals_lost(totals) + totals->dropped), "complete",
			 NUMBER(complete), "truncated", NUMBER(kept - complete));
}

static json_t *losses_json(const struct totals *totals, const struct unsent_counts *unsent)
{
	return json_pack("{sI sI sI sI sI sI}", "ring-full", NUMBER(unsent->ring_full), "nested",
			 NUMBER(unsent->no_scratch), "kernel-skipped", NUMBER(totals->skipped),
			 "out-of-memory", NUMBER(totals->lost[LOSS_OUT_OF_MEMORY]),
			 "worker-restart", NUMBER(totals->lost[LOSS_WORKER_RESTART]), "unwritten",
			 NUMBER(totals->dropped));
}

static json_t *events_json(const struct event_list *events, const struct totals *totals)
{
	json_t *list = json_array();
	for (size_t i = 0; i < events->n; i++)
		if (events->items[i].source != SOURCE_GROWTH)
			json_array_append_new(
				list, json_pack("{so sI}", "name", path_json(events->items[i].name),
						"kept", NUMBER(totals->kept_by_event[i])));
	return list;
}

static uint64_t count_lost_lifetimes(const struct worker *worker)
{
	return settings_count_lifetimes(&worker->settings)
		       ? worker->shared->totals.lost_lifetimes +
				 timers_count(&worker->timers).lost_runs
		       : 0;
}

static json_t *lifetimes_json(const struct worker *worker)
{
	const struct totals *totals = &worker->shared->totals;
	return json_pack("{sI sI sI}", "starts", NUMBER(totals->starts), "exits",
			 NUMBER(totals->exits), "lost", NUMBER(count_lost_lifetimes(worker)));
}

static uint64_t count_lost_growth(const struct worker *worker)
{
	return worker->shared->totals.growth.lost + timers_count(&worker->timers).lost_growth;
}

static json_t *growth_json(const struct worker *worker)
{
	return json_pack("{sb sI sI}", "on",
			 !!event_list_find(&worker->settings.events, SOURCE_GROWTH), "kept",
			 NUMBER(worker->shared->totals.growth.kept), "lost",
			 NUMBER(count_lost_growth(worker)));
}

static json_t *containers_json(const struct worker *worker)
{
	struct container_counts counts = pipeline_count_containers(worker->pipeline);
	return json_pack("{sI sI}", "named", NUMBER(counts.n_named), "unnamed",
			 NUMBER(counts.n_unnamed));
}

static json_t *isolated_json(const struct worker_setup *setup)
{
	json_t *list = json_array();
	for (size_t i = 0; i < setup->n_cpus; i++)
		if (!cpu_is_sampled(&setup->cpus[i]))
			json_array_append_new(list, json_integer(setup->cpus[i].number));
	return list;
}

static json_t *intervals_json(const struct interval_counts *intervals)
{
	return json_pack("{sI sI sI sI}", "waits", NUMBER(intervals->n_waits), "allocations",
			 NUMBER(intervals->n_allocations), "untracked",
			 NUMBER(intervals->n_dropped), "lost_ends", NUMBER(intervals->n_lost_ends));
}

static json_t *looks_json(const struct worker *worker, const struct interval_counts *intervals)
{
	if (!settings_look_at_waits(&worker->shared->setup.settings))
		return json_null();
	struct look_counts counts = worker->control->looks;
	return json_pack("{sI sI sI sI sI sI}", "count", NUMBER(counts.n_looks), "period_ns",
			 NUMBER(worker->control->scan_period_ns), "copies", NUMBER(counts.n_copies),
			 "thinned", NUMBER(counts.n_thinned), "stackless",
			 NUMBER(counts.n_stackless), "lost",
			 NUMBER(counts.n_lost + intervals->n_dropped_looks));
}

static json_t *truncations_json(const struct totals *totals)
{
	json_t *reasons = json_object();
	for (int stop = UNWIND_COMPLETE + 1; stop < N_UNWIND_STOPS; stop++)
		json_object_set_new(reasons, unwind_stop_name(stop),
				    json_integer(NUMBER(totals->kept[stop])));
	return reasons;
}

static json_t *unwind_json(const struct worker *worker, const struct pipeline_status *pipeline)
{
	const struct totals *totals = &worker->shared->totals;
	return json_pack("{ss ss sb sI sI sI}", "mode", unwind_mode_name(worker->settings.unwinder),
			 "elfutils", unwind_elfutils_version(), "real_tracker",
			 unwind_has_real_tracker(), "compared", NUMBER(totals->compared),
			 "disagreed", NUMBER(totals->disagreed), "rule_misses",
			 NUMBER(pipeline->n_rule_misses));
}

static json_t *cost_json(const struct worker *worker, uint64_t copy_bytes)
{
	pid_t monitor = getppid(), opener = worker->shared->setup.opener_pid;
	struct children_usage readers = children_usage(opener);
	/* Private memory only: the rings are mapped twice and counted apart, and libraries are
	 * shared. */
	uint64_t bytes =
		process_resident_bytes(getpid()).private + process_resident_bytes(monitor).private +
		process_resident_bytes(opener).private + readers.private_bytes + copy_bytes;
	return json_pack("{sI sI sI sI sI sI sI}", "monitor_cpu_ns",
			 NUMBER(process_cpu_ns(monitor) + MAX(process_cpu_ns(opener), 0)),
			 "worker_cpu_ns", NUMBER(process_cpu_ns(0)), "reader_cpu_ns",
			 NUMBER(readers.cpu_ns), "readers", NUMBER(readers.n), "resident_bytes",
			 NUMBER(bytes), "ring_bytes", NUMBER(rings_bytes(worker->rings)),
			 "stack_bytes", NUMBER(worker->shared->totals.stack_bytes));
}

static json_t *tables_json(const struct worker *worker, const struct pipeline_status *pipeline)
{
	const struct file_counts *files = &pipeline->files;
	struct process_room room = pipeline->processes;
	return json_pack(
		"{sI sI sI sI sI sI sI sI sI sI sI}", "processes", NUMBER(pipeline->n_processes),
		"process_bytes", NUMBER(room.bytes), "forgotten_processes",
		NUMBER(room.n_forgotten), "left_out_mappings", NUMBER(room.n_left_out), "files",
		NUMBER(files->n_files), "open_files", NUMBER(files->n_open), "file_bytes",
		NUMBER(files->table_bytes), "file_jobs", NUMBER(files->n_jobs), "file_loads",
		NUMBER(files->n_loads), "file_failures",
		NUMBER(files->n_unreadable + files->n_without_room + files->n_crashing),
		"lost_side_band_events", NUMBER(worker->shared->totals.lost_side_band_events));
}

static json_t *history_json(const struct history_status *history)
{
	return json_pack("{sI sI sI sI sI ss so}", "bytes", NUMBER(history->bytes), "oldest_ns",
			 NUMBER(history->oldest_ns), "last_write_ns",
			 NUMBER(history->last_write_ns), "unwritten_samples",
			 NUMBER(history->unwritten_samples), "dropped_samples",
			 NUMBER(history->dropped_samples), "write_error",
			 history->write_error ? strerror(-history->write_error) : "", "set_aside",
			 path_json(history->set_aside));
}

PRINTF(3) static void warn_if(json_t *warnings, bool condition, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	if (condition)
		json_array_append_new(warnings, json_vsprintf(format, arguments));
	va_end(arguments);
}

static json_t *warnings_json(const struct worker *worker, const struct pipeline_status *pipeline,
			     const struct history_status *history)
{
	json_t *warnings = json_array();
	const struct governor *governor = &worker->governor;
	const struct file_counts *files = &pipeline->files;
	int kernel_error = pipeline->kernel_names_error;
	warn_if(warnings, history->write_error,
		"The history cannot be written: %s. Sampling and queries go on from memory.",
		strerror(-history->write_error));
	warn_if(warnings, history->dropped_samples, "%lu samples never reached the disk.",
		history->dropped_samples);
	warn_if(warnings, history->set_aside[0],
		"The history was damaged. It is kept as %s, and %s.", history->set_aside,
		history->was_salvaged ? "all that could be read of it was taken over"
				      : "a new one was begun; profctl -i reads the old one");
	warn_if(warnings, governor->hz != governor->configured_hz,
		"The rate is down from %lu to %lu Hz, because %s.", governor->configured_hz,
		governor->hz, governor->reason);
	warn_if(warnings,
		worker->settings.cgroup[0] && !worker->settings.pids.n &&
			!worker->shortfall.has_base,
		"The cgroup has been removed. It is sampled again as soon as it is made again.");
	warn_if(warnings,
		worker->shared->totals.skipped > totals_kept(&worker->shared->totals) / 20,
		"The kernel skipped %lu samples. It takes none while BPF is busy on a CPU, nor beyond kernel.perf_event_max_sample_rate.",
		worker->shared->totals.skipped);
	warn_if(warnings, worker->settings.refused_extras & EXTRA_LOOKS,
		"This kernel refused the BPF program that looks at blocked threads, so off-cpu and wall are not recorded. profd's log has its reason.");
	warn_if(warnings, worker->settings.refused_extras & EXTRA_GROWTH,
		"This kernel refused the BPF program of memory-growth, so that is not recorded. profd's log has its reason.");
	warn_if(warnings, kernel_error, "Kernel frames have no names: %s.",
		kernel_error == -EPERM
			? "kernel.kptr_restrict is 2, or profd lacks CAP_SYSLOG, or /proc/kallsyms is masked"
			: strerror(-kernel_error));
	warn_if(warnings, worker->pressure_watch.is_hidden, HIDDEN_CGROUPS_WARNING);
	warn_if(warnings, files->n_without_room,
		"Some files' tables did not fit, so stacks through them are cut. Raise max-memory.");
	struct process_room room = pipeline->processes;
	warn_if(warnings, room.n_left_out,
		"%lu mappings of code did not fit, so stacks through them are cut. Raise max-memory.",
		room.n_left_out);
	warn_if(warnings, room.n_forgotten,
		"%lu processes were forgotten for want of room, so their stacks are cut if they end before they are listed again. Raise max-memory.",
		room.n_forgotten);
	warn_if(warnings, files->n_crashing,
		"A file that crashed the worker is being skipped, so stacks through it are cut.");
	warn_if(warnings, worker->shared->totals.disagreed,
		"The two unwinders disagreed on %lu stacks.", worker->shared->totals.disagreed);
	const struct interval_counts *intervals = &pipeline->intervals;
	warn_if(warnings, intervals->n_lost_ends,
		"The ends of %lu waits or allocations were lost, so off-cpu may be too low, and heap-live too high.",
		intervals->n_lost_ends);
	warn_if(warnings, intervals->n_dropped,
		"%lu waits or allocations found no room in a table, so off-cpu or heap-live is too low.",
		intervals->n_dropped);
	warn_if(warnings, pipeline->n_unlabelled,
		"%lu samples lack their program's own labels, for which there was no room.",
		pipeline->n_unlabelled);
	uint64_t n_lost_lifetimes = count_lost_lifetimes(worker);
	warn_if(warnings, n_lost_lifetimes,
		"%lu forks, execs or exits were lost, so starts and exits may be too low.",
		n_lost_lifetimes);
	uint64_t n_lost_growth = count_lost_growth(worker);
	warn_if(warnings, n_lost_growth,
		"%lu samples of memory-growth were lost, so it is too low.", n_lost_growth);
	const char *of_heap = heap_watch_warning(&worker->heap_watch, &worker->shared->totals);
	warn_if(warnings, of_heap, "%s", of_heap ?: "");
	return warnings;
}

char *status_text(struct worker *worker)
{
	const struct worker_setup *setup = &worker->shared->setup;
	const struct totals totals = less_unwritten(worker->shared->totals);
	const struct governor *governor = &worker->governor;
	struct unsent_counts unsent = timers_count(&worker->timers);
	struct pipeline_status pipeline = pipeline_status(worker->pipeline);
	struct history_status history;
	history_get_status(worker->writer.history, &history);

	const struct {
		const char *name;
		json_t *value;
	} fields[] = {
		{ "version", json_string(PROFD_VERSION) },
		{ "started_ns",
		  json_integer(setup->started_ns + worker->writer.last.wall_ns - worker->now_ns) },
		{ "uptime_ns", json_integer(worker->now_ns - setup->started_ns) },
		{ "scope", path_json(worker->settings.cgroup) },
		{ "cpus", json_integer(setup->n_sampled_cpus) },
		{ "cpus_left_out", isolated_json(setup) },
		{ "rate",
		  json_pack("{sI sI ss}", "configured_hz", NUMBER(governor->configured_hz),
			    "current_hz", NUMBER(governor->hz), "reason", governor->reason) },
		{ "samples", samples_json(&totals, &unsent, pipeline.n_pending) },
		{ "events", events_json(&setup->settings.events, &totals) },
		{ "lifetimes", lifetimes_json(worker) },
		{ "memory_growth", growth_json(worker) },
		{ "containers", containers_json(worker) },
		{ "looks", looks_json(worker, &pipeline.intervals) },
		{ "pending", intervals_json(&pipeline.intervals) },
		{ "lost_by_reason", losses_json(&totals, &unsent) },
		{ "truncated_by_reason", truncations_json(&totals) },
		{ "unwind", unwind_json(worker, &pipeline) },
		{ "cost", cost_json(worker, pipeline.files.copy_bytes) },
		{ "tables", tables_json(worker, &pipeline) },
		{ "monitor_pid", json_integer(getppid()) },
		{ "worker",
		  json_pack("{si sI}", "pid", getpid(), "restarts", NUMBER(setup->n_restarts)) },
		{ "confinement", sandbox_status() },
		{ "history", history_json(&history) },
		{ "warnings", warnings_json(worker, &pipeline, &history) },
	};
	CLEANUP(json_decref) json_t *status = json_object();
	int err = 0;
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		err |= json_object_set_new(status, fields[i].name, fields[i].value);
	return err ? NULL : json_dumps(status, JSON_COMPACT);
}
