#include "runtime/jit/jit_process.h"

/* A perf map has no times, so this is how closely we know when an address changed hands. */
#define LOOK_NS (50 * NS_PER_MS)
/* Each look opens the file anew, so many processes must take turns. */
#define LOOK_PER_PROCESS_NS (4 * NS_PER_MS)
#define MAX_SEARCH_PAUSE_NS (1 * NS_PER_S)
/* After a process's first sample, the daemon expects names that are still to be written. */
#define FIRST_NAMES_NS (7 * NS_PER_S)
#define STALLED_NS (10 * NS_PER_S) /* after which a reading is not worth waiting for */
/* No device has these. There are few, so that stalled files leave threads for the binaries. */
#define JIT_LANE(pid) (UINT64_MAX - (pid) % 2)

static size_t map_bytes(const struct jit_process *jit)
{
	return jit_map_bytes(&jit->sources[JIT_DUMP].map) +
	       jit_map_bytes(&jit->sources[JIT_PERF_MAP].map);
}

/* The samples from before this get one more look, and then whatever names there are. */
static int64_t last_call_ns(const struct jit_process *jit)
{
	const struct compiler_context *pipeline = jit->context->pipeline;
	int64_t gone_ns = MAX(jit->process->exited_ns, jit->process->ended_ns);
	return MAX(MAX(pipeline->hurry_ns, gone_ns),
		   jit->patient_until_ns <= pipeline->now_ns ? jit->patient_until_ns : 0);
}

static bool is_settling(const struct jit_process *jit)
{
	return !(wait_list_is_empty(&jit->unread) && wait_list_is_empty(&jit->unwritten)) &&
	       last_call_ns(jit) > jit->settled_ns;
}

static void run_reading(struct job *job)
{
	struct jit_process *jit = (struct jit_process *)job;
	const struct jit_search *search = &jit->search;
	struct request request = { .lineage = search->lineage,
				   .own_pid = search->own_pid,
				   .pid_namespace = search->pid_namespace,
				   .uid = search->uid,
				   .start = search->dump.start,
				   .end = search->dump.end,
				   .identity = search->dump.identity };
	snprintf(request.path, sizeof(request.path), "%s", search->dump.path ?: "");
	for (enum jit_format format = 0; format < N_JIT_FORMATS; format++) {
		struct jit_file *file = &jit->sources[format].file;
		request.kind = format == JIT_DUMP ? REQUEST_JIT_DUMP : REQUEST_PERF_MAP;
		if (file->is_found ||
		    (search->seeks_files && (format != JIT_DUMP || request.path[0])))
			jit_file_update(file, format, jit->context->pipeline->host, &request,
					&search->writer);
	}
}

static void finish_reading(struct job *job)
{
	struct jit_process *jit = (struct jit_process *)job;
	struct jit_context *context = jit->context;
	bool has_more = false;
	jit->is_reading = false;
	free(TAKE(jit->search.dump.path));
	context->map_bytes -= map_bytes(jit);
	for (enum jit_format format = 0; format < N_JIT_FORMATS; format++) {
		struct jit_source *source = &jit->sources[format];
		/* What a perf map adds at its end is new code, and no help to earlier samples. */
		jit->has_news |= source->file.batch.entries.n &&
				 (format == JIT_DUMP || !source->map.all.entries.n);
		jit->has_news |= jit_source_absorb(source, jit_max_map_bytes(context) / 2);
		has_more |= source->file.has_more;
	}
	context->map_bytes += map_bytes(jit);
	if (has_more) {
		jit->next_look_ns = 0;
		return;
	}
	jit->known_ns = jit->search.started_ns;
	int64_t call_ns = last_call_ns(jit);
	if (jit->search.seeks_files && call_ns > jit->settled_ns && jit->known_ns >= call_ns) {
		jit->settled_ns = call_ns;
		jit->has_news = true;
	}
	if (jit->has_news)
		wait_list_wake(&jit->unwritten);
	jit->has_news = false;
	wait_list_wake(&jit->unread);
}

static void start_reading(struct jit_process *jit, bool seeks_files)
{
	const struct process *process = jit->process;
	const struct compiler_context *pipeline = jit->context->pipeline;
	jit->search = (struct jit_search){
		.started_ns = pipeline->now_ns,
		.seeks_files = seeks_files,
		.lineage = process->lineage,
		.own_pid = process->own_pid,
		.pid_namespace = process->pid_namespace,
		/* A perf map stays its maker's when the process takes another user. */
		.uid = jit->sources[JIT_PERF_MAP].is_found ? jit->search.uid : process->uid,
		.writer = { MAX((int64_t)process->start_ns, process->born_ns),
			    process->monotonic_offset_ns, !process->executed_ns },
		.dump = jit->dump,
	};
	jit->search.dump.path = jit->dump.path ? strdup(jit->dump.path) : NULL;
	jit->is_reading = true;
	pipeline->host->submit(pipeline->host, JOB_READS_FILE, &jit->job);
}

static void look(struct jit_process *jit)
{
	int64_t now_ns = jit->context->pipeline->now_ns;
	if (jit->is_reading || jit->is_leaving)
		return;
	bool is_urgent = is_settling(jit);
	bool is_search_due = is_urgent || now_ns >= jit->next_search_ns;
	if (!jit->sources[JIT_DUMP].is_found && !jit->sources[JIT_PERF_MAP].is_found) {
		if (!is_search_due) {
			jit->known_ns = now_ns;
			return;
		}
	} else if (!is_urgent && now_ns < jit->next_look_ns) {
		return;
	}
	jit->next_look_ns =
		now_ns + MAX(LOOK_NS, (int64_t)jit->context->n_watched * LOOK_PER_PROCESS_NS);
	if (is_search_due) {
		jit->search_pause_ns =
			MIN(MAX(2 * jit->search_pause_ns, LOOK_NS), MAX_SEARCH_PAUSE_NS);
		jit->next_search_ns = now_ns + jit->search_pause_ns;
	}
	start_reading(jit, is_search_due);
}

void jit_process_advance(struct jit_process *jit, bool is_watched)
{
	if (is_watched || is_settling(jit) || !wait_list_is_empty(&jit->unread))
		look(jit);
	if (jit->known_ns >= jit->sampled_ns)
		wait_list_wake(&jit->unread);
}

static enum frame_gap explain_gap(const struct jit_source *sources)
{
	for (size_t i = 0; i < N_JIT_FORMATS; i++)
		if (sources[i].gap == GAP_NONE)
			return sources[i].map.has_dropped ? GAP_JIT_MAP_TOO_LARGE
							  : GAP_NOT_IN_JIT_MAP;
	return sources[JIT_PERF_MAP].gap;
}

static int add_unnamed(struct profile *profile, enum frame_method method, enum frame_gap gap)
{
	int name = profile_add_string(profile, "[anonymous]");
	struct profile_frame frame = { .name = name, .method = method, .flags = FRAME_UNNAMED };
	frame_set_gap(&frame, gap);
	return name < 0 ? name : profile_add_frame(profile, &frame);
}

static int add_named(struct live_table *live, const struct jit_map *map, struct jit_entry *entry,
		     enum frame_method method)
{
	int id = live_recall(live, method, entry->note);
	if (id >= 0)
		return id;
	int name = profile_add_string(live->profile, jit_map_name(map, entry));
	struct profile_frame frame = { .name = name, .kind = FRAME_JIT, .method = method };
	id = name < 0 ? name : profile_add_frame(live->profile, &frame);
	if (id >= 0)
		entry->note = live_memo(live, method, id);
	return id;
}

static int name_frame(struct jit_process *jit, struct live_table *live, struct code_query *query)
{
	int64_t time_ns = query->time_ns;
	bool is_stalled = jit->is_reading &&
			  jit->context->pipeline->now_ns - jit->search.started_ns > STALLED_NS;
	unsigned patience = jit->is_leaving || is_stalled ? 0 : query->patience;
	if (!jit->sampled_ns)
		jit->patient_until_ns =
			jit->context->pipeline->is_recording ? INT64_MAX : time_ns + FIRST_NAMES_NS;
	jit->sampled_ns = MAX(jit->sampled_ns, time_ns);
	if (jit->known_ns < time_ns)
		look(jit);
	bool is_read = jit->known_ns >= time_ns;
	if (!is_read && (patience & WAITS_FOR_READING)) {
		query->awaited = &jit->unread;
		return -EAGAIN;
	}

	struct jit_source *source = jit->sources;
	struct jit_entry *entry = NULL;
	for (size_t i = 0; is_read && !entry && i < N_JIT_FORMATS; i++) {
		source = &jit->sources[i];
		entry = jit_map_find(&source->map, query->frame.address, time_ns);
	}
	/* The files go by the pid, so what was written after the process lost that is another's. */
	if (entry && entry->latest_ns > process_had_pid_until_ns(jit->process))
		entry = NULL;
	/* The compiler may have a newer entry in its buffer. */
	bool may_change =
		!entry || (source == &jit->sources[JIT_DUMP] && source->last_entry_ns < time_ns);
	if (is_read && may_change && (patience & WAITS_FOR_WRITING) && time_ns >= jit->settled_ns &&
	    time_ns < jit->patient_until_ns) {
		query->awaited = &jit->unwritten;
		return -EAGAIN;
	}
	return entry ? add_named(live, &source->map, entry, query->frame.method)
		     : add_unnamed(live->profile, query->frame.method,
				   query->frame.gap ?: explain_gap(jit->sources));
}

int jit_process_name(struct jit_process *jit, struct live_table *live, struct code_query *query)
{
	int id = jit ? name_frame(jit, live, query)
		     : add_unnamed(live->profile, query->frame.method, GAP_JIT_MAP_TOO_LARGE);
	query->ids[0] = id;
	return id < 0 ? id : 1;
}

struct jit_process *jit_process_new(struct jit_context *context, struct process *process)
{
	struct jit_process *jit = malloc(sizeof(*jit));
	if (!jit)
		return NULL;
	*jit = (struct jit_process){
		.job = { .run = run_reading,
			 .finish = finish_reading,
			 .lane = JIT_LANE(process->lineage.pids[0]) },
		.context = context,
		.process = process_ref(process),
		.added_ns = context->pipeline->now_ns,
	};
	for (size_t i = 0; i < N_JIT_FORMATS; i++)
		jit_source_init(&jit->sources[i]);
	return jit;
}

void jit_process_drop_names(struct jit_process *jit)
{
	jit->context->map_bytes -= map_bytes(jit);
	for (size_t i = 0; i < N_JIT_FORMATS; i++)
		jit_source_reset(&jit->sources[i]);
	jit->known_ns = jit->next_search_ns = 0;
}

void jit_process_free(struct jit_process *jit)
{
	jit_process_drop_names(jit);
	process_unref(jit->process);
	free(jit->dump.path);
	free(jit);
}

void jit_process_shrink(struct jit_process *jit)
{
	jit->context->map_bytes -= map_bytes(jit);
	for (size_t i = 0; i < N_JIT_FORMATS; i++) {
		struct jit_map *map = &jit->sources[i].map;
		jit_map_shrink(map, jit_map_bytes(map) / 2);
	}
	jit->context->map_bytes += map_bytes(jit);
}
