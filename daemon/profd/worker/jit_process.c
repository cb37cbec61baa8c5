#include "profd/worker/jit_process.h"

#include "base/clock.h"
#include "profd/worker/jit_stack.h"

/* A perf map has no times, so this is how closely we know when an address changed hands. */
#define LOOK_NS (50 * NS_PER_MS)
/* Each look opens the file anew, so many processes must take turns. */
#define LOOK_PER_PROCESS_NS (4 * NS_PER_MS)
#define MAX_SEARCH_PAUSE_NS (1 * NS_PER_S)
#define OVERDUE_NS (3 * NS_PER_S / 2)
/* No device has these. There are few, so that stalled files leave threads for the binaries. */
#define JIT_LANE(pid) (UINT64_MAX - (pid) % 2)

static bool must_wait(const struct jit_process *process, enum jit_verdict verdict, int64_t time_ns)
{
	return verdict == JIT_UNREAD ||
	       (verdict == JIT_UNWRITTEN && time_ns >= process->settled_ns &&
		time_ns < process->patient_until_ns);
}

/* Returns whether it is held no more. */
static bool release(struct jit_process *process, const struct held_sample *held, bool is_forced)
{
	struct jit_context *context = process->context;
	struct profile_sample sample = held->sample;
	enum jit_verdict verdict = JIT_FINAL;
	int stack = holding_peek(&context->holding, context->live, &sample)
			    ?: jit_stack_name(process->sources, process->known_ns, context->live,
					      sample.stack, held->taken_ns, &verdict);
	if (stack >= 0 && !is_forced && must_wait(process, verdict, held->taken_ns))
		return false;
	sample.stack = stack;
	if (stack < 0 || live_add_sample(context->live, &sample) < 0) {
		context->totals->kept[held->stop]--;
		context->totals->lost[LOSS_OUT_OF_MEMORY]++;
	}
	context->has_overdue |= context->now_ns - held->taken_ns > OVERDUE_NS;
	holding_forget_one(&context->holding);
	return true;
}

/* Tries the held samples from @first on. Those from before @forced_ns go in any case. */
static void release_held(struct jit_process *process, size_t first, int64_t forced_ns)
{
	size_t n_left = first;
	process->n_tried = first;
	for (size_t i = first; i < process->held.n; i++) {
		const struct held_sample *held = &process->held.items[i];
		bool is_read = held->taken_ns <= process->known_ns;
		if ((is_read || held->taken_ns < forced_ns) &&
		    release(process, held, held->taken_ns < forced_ns))
			continue;
		process->n_tried += is_read && process->n_tried == n_left;
		process->held.items[n_left++] = *held;
	}
	process->held.n = n_left;
	if (!n_left)
		ARRAY_RELEASE(&process->held);
}

static void run_reading(struct job *job)
{
	struct jit_process *process = (struct jit_process *)job;
	const struct jit_whereabouts *asked = &process->asked;
	struct request request = { .lineage = asked->lineage,
				   .own_pid = asked->own_pid,
				   .pid_namespace = asked->pid_namespace,
				   .uid = asked->uid,
				   .start = process->asked_dump.start,
				   .end = process->asked_dump.end,
				   .identity = process->asked_dump.identity };
	snprintf(request.path, sizeof(request.path), "%s", process->asked_dump.path ?: "");
	for (enum jit_format format = 0; format < N_JIT_FORMATS; format++) {
		struct jit_file *file = &process->sources[format].file;
		request.kind = format == JIT_DUMP ? REQUEST_JIT_DUMP : REQUEST_PERF_MAP;
		/* A jitdump is known by its inode, but a perf map may be the next program's. */
		bool can_be_found =
			format == JIT_DUMP ? request.path[0] : !process->writer.is_replaced;
		if (file->is_found || (process->is_searching && can_be_found))
			jit_file_update(file, format, process->context->errands, &request,
					&process->writer);
	}
}

/* All that was written before @time_ns has been read. */
static void catch_up(struct jit_process *process, int64_t time_ns, bool has_sought_files)
{
	int64_t settle_ns = MAX(process->settle_ns, process->context->settle_ns);
	process->known_ns = time_ns;
	if (has_sought_files && settle_ns > process->settled_ns && time_ns >= settle_ns) {
		process->settled_ns = settle_ns;
		process->n_tried = 0;
	}
	release_held(process, process->n_tried, 0);
}

static void finish_reading(struct job *job)
{
	struct jit_process *process = (struct jit_process *)job;
	struct jit_context *context = process->context;
	bool has_more = false;
	process->is_reading = false;
	free(TAKE(process->asked_dump.path));
	context->map_bytes -= jit_process_map_bytes(process);
	for (enum jit_format format = 0; format < N_JIT_FORMATS; format++) {
		struct jit_source *source = &process->sources[format];
		/* What a perf map adds at its end is new code, and no help to earlier samples. */
		bool may_help = source->file.batch.entries.n &&
				(format == JIT_DUMP || !source->map.all.entries.n);
		if (jit_source_absorb(source, context->max_map_bytes / 2) || may_help)
			process->n_tried = 0;
		has_more |= source->file.has_more;
	}
	context->map_bytes += jit_process_map_bytes(process);
	if (has_more) {
		process->next_look_ns = 0;
		return;
	}
	catch_up(process, process->reading_ns, process->is_searching);
	if (process->is_awaited) {
		process->is_awaited = false;
		context->on_read(context->on_read_context, process);
	}
}

bool jit_process_is_settling(const struct jit_process *process)
{
	int64_t settle_ns = MAX(process->settle_ns, process->context->settle_ns);
	return process->held.n && settle_ns > process->settled_ns;
}

void jit_process_look(struct jit_process *process)
{
	struct jit_context *context = process->context;
	int64_t now_ns = context->now_ns;
	if (process->is_reading)
		return;
	bool is_settling = jit_process_is_settling(process);
	bool is_search_due = is_settling || now_ns >= process->next_search_ns;
	if (!process->sources[JIT_DUMP].is_found && !process->sources[JIT_PERF_MAP].is_found) {
		if (!is_search_due) {
			catch_up(process, now_ns, false);
			return;
		}
	} else if (!is_settling && now_ns < process->next_look_ns) {
		return;
	}
	process->next_look_ns =
		now_ns + MAX(LOOK_NS, (int64_t)context->n_watched * LOOK_PER_PROCESS_NS);
	if (is_search_due) {
		process->search_pause_ns =
			MIN(MAX(2 * process->search_pause_ns, LOOK_NS), MAX_SEARCH_PAUSE_NS);
		process->next_search_ns = now_ns + process->search_pause_ns;
	}
	process->is_searching = is_search_due;
	process->asked = process->whereabouts;
	process->asked_dump = process->dump;
	process->asked_dump.path = process->dump.path ? strdup(process->dump.path) : NULL;
	process->writer = (struct jit_writer){ process->born_ns, process->monotonic_offset_ns,
					       process->is_replaced };
	process->reading_ns = now_ns;
	process->is_reading = true;
	errands_submit_for_file(context->errands, &process->job);
}

static int name_now(struct jit_process *process, const struct held_sample *held,
		    enum jit_verdict *ret_verdict)
{
	return jit_stack_name(process->sources, process->known_ns, process->context->live,
			      held->sample.stack, held->taken_ns, ret_verdict);
}

static int hold(struct jit_process *process, struct held_sample *held, enum jit_verdict verdict)
{
	struct jit_context *context = process->context;
	int err = ARRAY_RESERVE(&process->held, 1)
			  ?: holding_put(&context->holding, context->live, &held->sample);
	if (err < 0)
		return err;
	process->n_tried += verdict != JIT_UNREAD && process->n_tried == process->held.n;
	process->held.items[process->held.n++] = *held;
	return 0;
}

int jit_process_add_sample(struct jit_process *process, struct held_sample *held, bool may_hold)
{
	if (process->known_ns < held->taken_ns)
		jit_process_look(process);
	enum jit_verdict verdict = JIT_UNREAD;
	int stack = may_hold && process->known_ns < held->taken_ns
			    ? 0
			    : name_now(process, held, &verdict);
	if (stack >= 0 && may_hold && must_wait(process, verdict, held->taken_ns)) {
		if (hold(process, held, verdict) == 0)
			return 1;
		stack = name_now(process, held, &verdict);
	}
	held->sample.stack = stack;
	return MIN(stack, 0);
}

void jit_process_give_up(struct jit_process *process, int64_t time_ns)
{
	release_held(process, 0, time_ns);
}

struct jit_process *jit_process_new(struct jit_context *context, uint32_t pid)
{
	struct jit_process *process = malloc(sizeof(*process));
	if (!process)
		return NULL;
	*process = (struct jit_process){
		.job = { .run = run_reading, .finish = finish_reading, .lane = JIT_LANE(pid) },
		.context = context,
		.life.pid = pid,
		.added_ns = context->now_ns,
		.sampled_ns = context->now_ns,
	};
	for (size_t i = 0; i < N_JIT_FORMATS; i++)
		jit_source_init(&process->sources[i]);
	return process;
}

void jit_process_free(struct jit_process *process)
{
	jit_process_drop_names(process);
	ARRAY_RELEASE(&process->held);
	free(process->dump.path);
	free(process);
}

void jit_process_see_exit(struct jit_process *process)
{
	process->exited_ns = process->settle_ns = process->context->now_ns;
}

void jit_process_drop_names(struct jit_process *process)
{
	process->context->map_bytes -= jit_process_map_bytes(process);
	for (size_t i = 0; i < N_JIT_FORMATS; i++)
		jit_source_reset(&process->sources[i]);
	process->known_ns = process->next_search_ns = 0;
}

void jit_process_shrink(struct jit_process *process)
{
	process->context->map_bytes -= jit_process_map_bytes(process);
	for (size_t i = 0; i < N_JIT_FORMATS; i++) {
		struct jit_map *map = &process->sources[i].map;
		jit_map_shrink(map, jit_map_bytes(map) / 2);
	}
	process->context->map_bytes += jit_process_map_bytes(process);
}

size_t jit_process_map_bytes(const struct jit_process *process)
{
	return jit_map_bytes(&process->sources[JIT_DUMP].map) +
	       jit_map_bytes(&process->sources[JIT_PERF_MAP].map);
}
