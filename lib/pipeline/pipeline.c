#include "pipeline/pipeline.h"

#include "pipeline/events.h"
#include "pipeline/goroutines/goroutines.h"
#include "pipeline/lifetimes.h"
#include "pipeline/memory_shares.h"
#include "pipeline/pending.h"
#include "pipeline/processes.h"
#include "pipeline/residents.h"
#include "pipeline/unwinding.h"

#define QUESTION_NS (3 * NS_PER_S)
#define OVERDUE_NS (3 * NS_PER_S / 2)

struct pipeline {
	struct totals *totals;
	bool hears_outsiders;
	uint64_t max_pending_bytes; /* with all that the compilers may leave unused */
	int64_t started_ns; /* older samples were taken while no one followed the mappings */
	int64_t now_ns;
	bool has_overdue;
	int64_t reported_ns; /* when that was last told */
	struct processes processes;
	struct pending *pending;
	struct compilers compilers;
	struct compiler_status compiler_status;
	struct intervals intervals;
	struct events events;
	bool counts_lifetimes;
	struct lifetimes lifetimes;
	bool follows_sizes;
	struct residents residents;
	struct containers containers;
	struct live_table live;
	struct unwinding unwinding;
	struct goroutines goroutines;
	struct otel_watches otel;
	struct frame_array unwound, named;
};

/* Returns the frames with the names of all compiled code, or NULL if the attempt cannot go on. */
static const struct frame_array *name_compiled(struct pipeline *pipeline, struct attempt *attempt)
{
	const struct frame_array *frames = attempt->frames;
	if (!frames->n_compiled)
		return frames;
	const struct interval_start *event = &attempt->sample->event;
	/* All later intervals wait behind the sample of one. */
	struct code_query query = { event->process, event->time_ns,
				    .patience = attempt->patience &
						(event->kind ? WAITS_FOR_READING : ~0U) };
	struct frame_array *named = &pipeline->named;
	named->labels = frames->labels;
	named->n = 0;
	for (size_t i = 0; i < frames->n; i++) {
		if (!(frames->ids[i] & COMPILED_FRAME)) {
			named->ids[named->n++] = frames->ids[i];
			continue;
		}
		query.frame = frames->compiled[frames->ids[i] & ~COMPILED_FRAME];
		query.ids = named->ids + named->n;
		query.max_ids = MAX_STACK_FRAMES - named->n - (frames->n - 1 - i);
		int n_ids = compilers_name(&pipeline->compilers, &query);
		if (n_ids < 0) {
			attempt->awaited = query.awaited;
			return NULL;
		}
		named->n += n_ids;
	}
	return named;
}

static bool is_growth(const struct pipeline *pipeline, uint32_t event)
{
	const struct event_list *list = &pipeline->events.list;
	return event < list->n && list->items[event].source == SOURCE_GROWTH;
}

static void attempt_sample(void *context, struct attempt *attempt)
{
	struct pipeline *pipeline = context;
	struct sample *sample = attempt->sample;
	attempt->awaited = NULL;
	attempt->goroutine_list = 0;
	bool has_awaited_names = !attempt->record;
	if (attempt->record)
		unwinding_attempt(&pipeline->unwinding, attempt, pipeline->now_ns);
	const struct frame_array *frames =
		attempt->awaited || attempt->err ? NULL : name_compiled(pipeline, attempt);
	if (attempt->awaited)
		return;

	if (frames && attempt->goroutine_list)
		goroutines_see(&pipeline->goroutines, sample->event.process,
			       attempt->goroutine_list, attempt->task_labels);
	bool is_kept = frames && events_add_sample(&pipeline->events, sample, frames) == 0;
	if (sample->entry)
		intervals_fill(&pipeline->intervals, TAKE(sample->entry), NULL);
	if (!sample_awaits_counting(sample))
		return;
	struct totals *totals = pipeline->totals;
	if (is_growth(pipeline, sample->event.cause.event)) {
		++*(is_kept ? &totals->growth.kept : &totals->growth.lost);
	} else {
		++*(is_kept ? &totals->kept[sample->stop] : &totals->lost[LOSS_OUT_OF_MEMORY]);
		totals->kept_by_event[sample->event.cause.event] += is_kept;
	}
	pipeline->has_overdue |=
		has_awaited_names && pipeline->now_ns - sample->event.time_ns > OVERDUE_NS;
}

void pipeline_add_sample(struct pipeline *pipeline, const struct sample_record *record, size_t size,
			 int cpu)
{
	struct totals *totals = pipeline->totals;
	bool is_apart = is_growth(pipeline, record->cause.event);
	bool is_look = record->cause.event == LOOK_EVENT;
	*(is_apart ? &totals->growth.read : &totals->read) += !is_look;
	if (!record_is_whole(record, size) ||
	    (!is_look && record->cause.event >= pipeline->events.list.n) ||
	    (int64_t)record->time_ns < pipeline->started_ns) {
		*(is_apart ? &totals->growth.lost : &totals->lost[LOSS_WORKER_RESTART]) += !is_look;
		return;
	}
	totals->stack_bytes += is_apart || is_look ? 0 : sample_stack_bytes(record);
	unwinding_learn(&pipeline->unwinding, record);

	struct process *process = processes_identify(&pipeline->processes, record);
	struct sample sample = { .event = { record->cause, (int64_t)record->time_ns, process, cpu,
					    events_interval_kind(&pipeline->events,
								 record->cause.event) },
				 .run = processes_find_run(&pipeline->processes, process, record),
				 .tid = record->task.tid };
	otel_watches_see(&pipeline->otel, process, record);
	if (pipeline->follows_sizes && process && record->resident_bytes)
		residents_see(&pipeline->residents,
			      &(struct run_record){ .time_ns = record->time_ns,
						    .start_ns = record->process_start_ns,
						    .exec_count = record->exec_count,
						    .task = record->task,
						    .resident_bytes = record->resident_bytes },
			      sample.run);
	if (sample.event.kind &&
	    !(sample.entry = intervals_reserve(&pipeline->intervals, &sample.event))) {
		totals->lost[LOSS_OUT_OF_MEMORY] += !is_look;
		return;
	}
	pending_add(pipeline->pending, &sample, record, size);
	if (sample.stop == UNWIND_NO_MAPPING && process)
		process_table_relist(pipeline->processes.table, process, pipeline->now_ns);
	pending_relieve_intervals(pipeline->pending);
}

void pipeline_add_note(struct pipeline *pipeline, const struct note_record *note)
{
	struct process_table *table = pipeline->processes.table;
	if (note->kind == NOTE_MEMBER)
		process_table_get(table, note->id);
	else
		intervals_add_note(&pipeline->intervals, note,
				   note->kind == NOTE_RELEASE ? process_table_find(table, note->id)
							      : NULL);
	pending_relieve_intervals(pipeline->pending);
}

void pipeline_add_run(struct pipeline *pipeline, const struct run_record *record, size_t size)
{
	struct reader rest = reader_over(record, size);
	if (!reader_bytes(&rest, sizeof(*record)))
		return;
	if (record->kind == RUN_CGROUP) {
		const struct section_head *names = reader_bytes(&rest, sizeof(*names));
		if (names && names->size <= reader_left(&rest))
			labels_learn_cgroup(pipeline->unwinding.labels, record->task.cgroup_id,
					    (const char *)(names + 1), names->size);
		return;
	}
	if ((int64_t)record->time_ns < pipeline->started_ns) {
		pipeline->totals->lost_lifetimes +=
			record->kind != RUN_SEEN && record->kind != RUN_SIZE;
		return;
	}
	if (record->kind == RUN_SIZE) {
		residents_see(
			&pipeline->residents, record,
			runs_find(&pipeline->processes.runs, record->task.pid, record->start_ns));
		return;
	}
	if (record->kind == RUN_EXEC || record->kind == RUN_EXIT)
		residents_end(&pipeline->residents, record);
	struct run_names names = { 0 };
	run_command_names((const void *)(record + 1), reader_left(&rest), &names);
	if (pipeline->counts_lifetimes)
		lifetimes_add(&pipeline->lifetimes, &pipeline->processes.runs, record, &names);
	else
		runs_apply(&pipeline->processes.runs, record, &names);
}

/* An idle container that is older than profd is heard of only so. */
static int add_measured_labels(struct pipeline *pipeline, struct importer *importer, uint32_t id)
{
	int new_id = import_labels(importer, importer->source->labels.items[id]);
	if (new_id < 0)
		return new_id;
	struct profile_labels labels = importer->target->labels.items[new_id];
	return containers_name(&pipeline->containers, importer->target, &labels)
		       ?: profile_add_labels(importer->target, &labels);
}

void pipeline_add_measured(struct pipeline *pipeline, const struct profile *measured,
			   int64_t time_ns)
{
	struct importer importer = { .target = pipeline->live.profile };
	int err = importer_follow(&importer, measured);
	for (size_t i = 0; !err && i < measured->samples.n; i++) {
		struct profile_sample sample = measured->samples.items[i];
		int labels = add_measured_labels(pipeline, &importer, sample.labels);
		int event = import_event(&importer, measured->events.items[sample.event]);
		sample.time_ns = time_ns;
		sample.labels = labels;
		err = labels < 0 ? labels : live_add_sample(&pipeline->live, event, sample);
	}
	importer_release(&importer);
}

bool pipeline_add_event(struct pipeline *pipeline, const struct side_event *event)
{
	struct process_table *table = pipeline->processes.table;
	if (event->kind == SIDE_LOSS) {
		pipeline->totals->lost_side_band_events += event->n_lost;
		process_table_distrust(table, event->time_ns);
		kernel_names_apply(pipeline->unwinding.kernel_names, event);
	} else if (event->kind == SIDE_KERNEL_CODE || event->kind == SIDE_KERNEL_CODE_GONE) {
		kernel_names_apply(pipeline->unwinding.kernel_names, event);
	} else if (pipeline->hears_outsiders &&
		   !process_table_find(table,
				       event->kind == SIDE_FORK ? event->parent_pid : event->pid)) {
		return false;
	} else {
		processes_apply(&pipeline->processes, event);
		if (event->kind == SIDE_EXIT)
			intervals_add_exit(&pipeline->intervals,
					   process_table_find(table, event->pid), event->time_ns);
	}
	return true;
}

void pipeline_set_time(struct pipeline *pipeline, int64_t now_ns, int64_t wall_offset_ns)
{
	process_table_set_time(pipeline->processes.table, now_ns);
	pipeline->now_ns = pipeline->compilers.context.now_ns = pipeline->containers.now_ns =
		now_ns;
	pipeline->live.wall_offset_ns = wall_offset_ns;
}

static void advance_pending(struct pipeline *pipeline)
{
	uint64_t used = MIN(pipeline->compiler_status.bytes, pipeline->compilers.context.max_bytes);
	pending_advance(pipeline->pending, pipeline->now_ns, pipeline->max_pending_bytes - used);
}

bool pipeline_advance(struct pipeline *pipeline, uint64_t n_lost_notes)
{
	if (pending_status(pipeline->pending).needs_names)
		pipeline->compilers.context.hurry_ns = pipeline->now_ns;
	pipeline->compiler_status = compilers_advance(&pipeline->compilers);
	advance_pending(pipeline);
	pending_relieve_intervals(pipeline->pending);
	intervals_advance(&pipeline->intervals, pipeline->now_ns, n_lost_notes);
	lifetimes_advance(&pipeline->lifetimes, pipeline->now_ns);
	goroutines_advance(&pipeline->goroutines);
	otel_watches_advance(&pipeline->otel);
	residents_advance(&pipeline->residents, pipeline->now_ns);
	if (!pipeline->has_overdue || pipeline->now_ns - pipeline->reported_ns < NS_PER_S)
		return false;
	pipeline->has_overdue = false;
	pipeline->reported_ns = pipeline->now_ns;
	return true;
}

bool pipeline_settle(struct pipeline *pipeline, int64_t since_ns, enum urgency urgency)
{
	if (since_ns > pipeline->compilers.context.hurry_ns) {
		pipeline->compilers.context.hurry_ns = since_ns;
		pipeline->compiler_status = compilers_advance(&pipeline->compilers);
	}
	if (urgency == URGENCY_END)
		lifetimes_advance(&pipeline->lifetimes, INT64_MAX);
	int64_t limit_ns = urgency == URGENCY_QUESTION ? QUESTION_NS : PENDING_DEADLINE_NS;
	if (!pending_settle(pipeline->pending, since_ns, pipeline->now_ns - since_ns >= limit_ns) ||
	    !containers_have_settled(&pipeline->containers, since_ns))
		return false;
	looks_flush(&pipeline->intervals.looks);
	return true;
}

void pipeline_expire(struct pipeline *pipeline)
{
	struct sampler_control *control = pipeline->unwinding.control;
	process_table_expire(pipeline->processes.table, pipeline->now_ns);
	runs_expire(&pipeline->processes.runs, pipeline->now_ns);
	intervals_flush(&pipeline->intervals, false);
	pending_expire(pipeline->pending);
	if (files_expire(pipeline->unwinding.files, pipeline->now_ns))
		memset(control->known_pids, 0, sizeof(control->known_pids));
	compilers_expire(&pipeline->compilers);
	otel_watches_expire(&pipeline->otel);
	containers_retry(&pipeline->containers);
}

struct profile *pipeline_profile(const struct pipeline *pipeline)
{
	return pipeline->live.profile;
}

void pipeline_flush(struct pipeline *pipeline)
{
	intervals_flush(&pipeline->intervals, true);
	lifetimes_flush(&pipeline->lifetimes);
	goroutines_flush(&pipeline->goroutines);
	residents_flush(&pipeline->residents);
	containers_name_samples(&pipeline->containers, pipeline->live.profile);
}

void pipeline_renew(struct pipeline *pipeline, struct profile *next)
{
	struct importer importer = { .target = next, .keep_addresses = true, .keep_threads = true };
	bool has_room = importer_follow(&importer, pipeline->live.profile) == 0;
	intervals_move(&pipeline->intervals, has_room ? &importer : NULL);
	goroutines_move(&pipeline->goroutines, has_room ? &importer : NULL);
	importer_release(&importer);
	live_replace(&pipeline->live, next);
}

struct pipeline_status pipeline_status(const struct pipeline *pipeline)
{
	const struct unwinding *unwinding = &pipeline->unwinding;
	struct pending_status pending = pending_status(pipeline->pending);
	int64_t looking_ns = MIN(goroutines_deadline_ns(&pipeline->goroutines),
				 otel_watches_deadline_ns(&pipeline->otel));
	return (struct pipeline_status){
		.deadline_ns = MIN(pipeline->compiler_status.deadline_ns, looking_ns),
		.n_unlabelled = unwinding->own_labels.n_unlabelled,
		.n_pending = pending.n_samples,
		.pending_bytes = pending.bytes,
		.intervals = intervals_count(&pipeline->intervals),
		.files = files_count(unwinding->files),
		.n_processes = process_table_count(pipeline->processes.table),
		.processes = process_table_room(pipeline->processes.table),
		.n_rule_misses = unwinder_rule_misses(unwinding->unwinder),
		.kernel_names_error = kernel_names_error(unwinding->kernel_names),
	};
}

struct container_counts pipeline_count_containers(const struct pipeline *pipeline)
{
	return containers_count(&pipeline->containers);
}

bool pipeline_has_census(const struct pipeline *pipeline)
{
	return pipeline->processes.run_census.is_done;
}

void pipeline_start_events(struct pipeline *pipeline)
{
	waits_start(&pipeline->intervals.waits, pipeline->now_ns);
	pipeline->unwinding.control->are_events_on = true;
	pipeline->unwinding.control->follows_runs = true;
}

void pipeline_configure(struct pipeline *pipeline, const struct pipeline_settings *settings)
{
	struct unwinding *unwinding = &pipeline->unwinding;
	unwinding->mode = settings->unwind_mode;
	unwinding->user_names.is_native_only = pipeline->compilers.context.is_native_only =
		settings->is_native_only;

	uint64_t all = settings->max_memory_bytes;
	files_set_limit(unwinding->files, memory_share(all, SHARE_FILES));
	intervals_set_limit(&pipeline->intervals, memory_share(all, SHARE_INTERVALS));
	processes_set_limit(&pipeline->processes, memory_share(all, SHARE_PROCESSES));
	unwinding->interleaver.codes.max_bytes = memory_share(all, SHARE_INTERPRETED_CODE);
	pipeline->compilers.context.max_bytes = memory_share(all, SHARE_COMPILED_CODE);
	pipeline->max_pending_bytes =
		memory_share(all, SHARE_PENDING) + memory_share(all, SHARE_COMPILED_CODE);
	advance_pending(pipeline);
}

static bool start_unwinding(struct unwinding *unwinding, const struct pipeline_setup *setup,
			    struct live_table *live, struct containers *containers)
{
	struct sampler_control *control = unwinding->control = setup->control;
	/* They were known to an earlier worker. */
	memset(control->known_codes, 0, sizeof(control->known_codes));
	memset(control->known_pids, 0, sizeof(control->known_pids));
	unwinding->totals = setup->totals;
	unwinding->interleaver.codes.known = control->known_codes;
	unwinding->hints.shared = control->hints;
	unwinding->user_names.live = live;
	unwinding->user_names.read_walk = &unwinding->read_walk;
	unwinding->unwinder = unwinding->user_names.unwinder = unwinder_new(setup->busy_tag);
	unwinding->files = files_new(setup->host, unwinding->unwinder, setup->max_open_files);
	unwinding->labels = labels_new(control, setup->host_id, containers);
	unwinding->kernel_names = kernel_names_new(setup->host);
	return unwinding->unwinder && unwinding->files && unwinding->labels &&
	       unwinding->kernel_names;
}

struct pipeline *pipeline_new(const struct pipeline_setup *setup)
{
	struct pipeline *pipeline = calloc(1, sizeof(*pipeline));
	if (!pipeline)
		return NULL;
	struct live_table *live = &pipeline->live;
	pipeline->totals = setup->totals;
	pipeline->hears_outsiders = setup->hears_outsiders;
	pipeline->started_ns = setup->host->now_ns(setup->host, CLOCK_BOOTTIME);
	pipeline->events = (struct events){ .list = *setup->events,
					    .live = live,
					    .totals = setup->totals,
					    .intervals = &pipeline->intervals };
	pipeline->compilers.context =
		(struct compiler_context){ setup->host, live, setup->control,
					   .is_recording = setup->is_recording };
	pipeline->goroutines =
		(struct goroutines){ &pipeline->compilers.context, &pipeline->unwinding,
				     .is_on = setup->looks_at_waits ||
					      event_list_find(setup->events, SOURCE_WAITS),
				     .is_coarse = setup->looks_at_waits };
	pipeline->otel.pipeline = &pipeline->compilers.context;
	intervals_init(&pipeline->intervals, live, setup->control);
	live->profile = profile_new();
	pipeline->pending = pending_new(
		&(struct pending_setup){ live, &pipeline->intervals, &pipeline->unwound,
					 setup->is_recording, attempt_sample, pipeline });
	pipeline->containers.host = setup->host;
	bool has_unwinding =
		start_unwinding(&pipeline->unwinding, setup, live, &pipeline->containers);
	pipeline->counts_lifetimes = setup->counts_lifetimes;
	pipeline->lifetimes = (struct lifetimes){ .live = live,
						  .labels = pipeline->unwinding.labels,
						  .totals = setup->totals };
	pipeline->follows_sizes = event_list_find(setup->events, SOURCE_GROWTH);
	pipeline->residents = (struct residents){ .host = setup->host,
						  .live = live,
						  .labels = pipeline->unwinding.labels };
	pipeline->processes = (struct processes){ .host = setup->host,
						  .files = pipeline->unwinding.files,
						  .compilers = &pipeline->compilers,
						  .control = setup->control,
						  .runs.keeps_arguments = setup->keeps_arguments };
	if (!live->profile || !pipeline->pending || !has_unwinding ||
	    compilers_open(&pipeline->compilers) < 0 ||
	    processes_start(&pipeline->processes,
			    memory_share(setup->settings.max_memory_bytes, SHARE_PROCESSES)) < 0)
		// NOLINTNEXTLINE(clang-analyzer-unix.Malloc): its jobs still use it
		return NULL;
	pipeline->unwinding.readers =
		compilers_find(&pipeline->compilers, readers_runtime.compiler);
	pipeline_configure(pipeline, &setup->settings);
	return pipeline;
}
