#include "profd/worker/jit_names.h"

#include <utlist.h>

#include "base/clock.h"
#include "profd/worker/jit_stack.h"
#include "profd/worker/jit_table.h"

#define ACTIVE_NS (2 * NS_PER_S)
#define YOUNG_NS (1 * NS_PER_S)
#define YOUNG_DRAIN_NS (50 * NS_PER_MS)
#define PATIENCE_NS (7 * NS_PER_S) /* so that a crash still loses under ten seconds */
#define STALLED_NS (10 * NS_PER_S)
#define AFTER_EXIT_NS (12 * NS_PER_S) /* its last samples may be waiting for a binary */
#define IDLE_NS (10 * NS_PER_MINUTE)

struct jit_names {
	struct jit_context context;
	struct jit_table table;
	uint64_t max_bytes;
	bool is_recording;
	int64_t deadline_ns;
};

struct jit_names *jit_names_new(struct errands *errands, struct live *live, struct totals *totals,
				bool is_recording)
{
	struct jit_names *names = malloc(sizeof(*names));
	if (names)
		*names = (struct jit_names){
			.context = { .errands = errands, .live = live, .totals = totals },
			.table.context = &names->context,
			.is_recording = is_recording,
			.deadline_ns = INT64_MAX
		};
	return names;
}

void jit_names_set_listener(struct jit_names *names,
			    void (*on_progress)(void *context, const void *awaited), void *context)
{
	names->context.on_read = on_progress;
	names->context.on_read_context = context;
}

/* Held samples have whatever these two leave: most of it, while names are not yet written. */
void jit_names_set_limit(struct jit_names *names, uint64_t max_bytes)
{
	names->max_bytes = max_bytes;
	names->context.max_map_bytes = max_bytes / 3 * 2;
	names->table.max_bytes = max_bytes / 12;
}

size_t jit_names_count_held(const struct jit_names *names)
{
	return names->context.holding.n_samples;
}

void jit_names_set_time(struct jit_names *names, int64_t now_ns)
{
	names->context.now_ns = now_ns;
}

int64_t jit_names_deadline(const struct jit_names *names)
{
	return names->deadline_ns;
}

void jit_names_see_mapping(struct jit_names *names, const struct reported_mapping *mapping,
			   const struct lineage *lineage, bool is_new)
{
	bool is_dump = path_is_jit_dump(mapping->path);
	struct jit_process *process = is_dump || (is_new && path_is_anonymous(mapping->path))
					      ? jit_table_get(&names->table, lineage->pids[0])
					      : NULL;
	if (process && is_dump)
		jit_table_set_dump(&names->table, process, mapping);
}

void jit_names_see_exit(struct jit_names *names, uint32_t pid)
{
	struct jit_process *process = jit_table_find(&names->table, pid);
	if (process)
		jit_process_see_exit(process);
}

void jit_names_see_birth(struct jit_names *names, uint32_t pid)
{
	struct jit_process *process = jit_table_find(&names->table, pid);
	if (!process)
		return;
	jit_process_see_exit(process);
	jit_table_replace(&names->table, process);
}

static struct jit_process *identify(struct jit_names *names, const struct jit_sample *sample)
{
	const struct sample_record *record = sample->record;
	struct jit_process *process = jit_table_identify(&names->table, record);
	if (!process)
		return NULL;
	process->monotonic_offset_ns = record->monotonic_offset_ns;
	if (!process->born_ns) {
		process->born_ns = MAX((int64_t)record->process_start_ns, sample->born_ns);
		process->patient_until_ns =
			names->is_recording ? INT64_MAX : (int64_t)record->time_ns + PATIENCE_NS;
	}
	process->taken_ns = MAX(process->taken_ns, (int64_t)record->time_ns);
	/* A perf map stays its maker's when the process takes another user. */
	uid_t uid = process->sources[JIT_PERF_MAP].is_found ? process->whereabouts.uid
							    : record->task.uid;
	process->whereabouts = (struct jit_whereabouts){ *sample->lineage, record->own_pid,
							 record->pid_namespace, uid };
	return process;
}

const void *jit_names_awaited(struct jit_names *names, const struct jit_sample *details)
{
	struct jit_process *process = identify(names, details);
	int64_t time_ns = (int64_t)details->record->time_ns;
	if (process && process->known_ns < time_ns)
		jit_process_look(process);
	if (!process || process->known_ns >= time_ns)
		return NULL;
	process->is_awaited = true;
	return process;
}

static int leave_unnamed(struct live *live, struct profile_sample *sample)
{
	struct jit_source no_room[N_JIT_FORMATS] = { [JIT_DUMP].map.has_dropped = true };
	enum jit_verdict verdict;
	int stack = jit_stack_name(no_room, 0, live, sample->stack, 0, &verdict);
	sample->stack = stack;
	return MIN(stack, 0);
}

int jit_names_apply(struct jit_names *names, const struct jit_sample *details,
		    struct profile_sample *sample)
{
	struct jit_process *process = identify(names, details);
	if (!process)
		return leave_unnamed(names->context.live, sample);
	struct held_sample held = { *sample, (int64_t)details->record->time_ns, details->stop };
	int result = jit_process_add_sample(process, &held, details->may_hold);
	sample->stack = held.sample.stack;
	return result;
}

/* An idle process's names can be read again. Doing that over and over for busy ones costs too much.
 */
static void keep_maps_within_limit(struct jit_names *names)
{
	const struct jit_context *context = &names->context;
	struct jit_process *process;
	DL_FOREACH(names->table.all, process) {
		if (context->map_bytes <= context->max_map_bytes)
			return;
		if (jit_process_is_at_rest(process) &&
		    context->now_ns - process->sampled_ns > ACTIVE_NS)
			jit_process_drop_names(process);
	}
	if (context->map_bytes > context->max_map_bytes)
		DL_FOREACH(names->table.all, process)
			jit_process_shrink(process);
}

static int walk_held(void *table, int (*visit)(void *argument, struct profile_sample *),
		     void *argument)
{
	int err = 0;
	struct jit_process *process;
	DL_FOREACH2(((struct jit_table *)table)->active, process, next_active)
	for (size_t i = 0; !err && i < process->held.n; i++)
		err = visit(argument, &process->held.items[i].sample);
	return err;
}

static void keep_held_within_limit(struct jit_names *names)
{
	struct jit_context *context = &names->context;
	if (holding_is_wasteful(&context->holding))
		holding_compact(&context->holding, walk_held, &names->table);
	uint64_t limit = names->max_bytes - names->table.max_bytes -
			 MIN(context->map_bytes, context->max_map_bytes);
	uint64_t bytes = holding_bytes(&context->holding);
	if (bytes > limit / 5 * 4 && context->holding.n_samples)
		jit_names_settle(names, context->now_ns, bytes > limit);
}

/* Returns whether its perf map is being watched, for the moment at which it changes. */
static bool advance_process(struct jit_names *names, struct jit_process *process)
{
	int64_t now_ns = names->context.now_ns;
	if (now_ns >= process->patient_until_ns)
		process->settle_ns = MAX(process->settle_ns, process->patient_until_ns);
	if (process->is_reading && now_ns - process->reading_ns > STALLED_NS)
		jit_process_give_up(process, now_ns);

	/* Other threads may outlive the main one. */
	bool is_alive = process->exited_ns <= process->taken_ns;
	bool is_watched = is_alive && process->sources[JIT_PERF_MAP].is_found &&
			  now_ns - process->sampled_ns < ACTIVE_NS;
	if (jit_process_is_settling(process) || process->held.n > process->n_tried ||
	    process->is_awaited || is_watched)
		jit_process_look(process);
	if ((is_watched || process->is_awaited) && !process->is_reading)
		names->deadline_ns = MIN(names->deadline_ns, process->next_look_ns);

	/* It may soon be gone, and its files with it, so its first samples must not lie unseen. */
	bool is_young = is_alive && now_ns - process->added_ns < YOUNG_NS;
	if (is_young)
		names->deadline_ns = MIN(names->deadline_ns, now_ns + YOUNG_DRAIN_NS);
	else if (!is_watched && jit_process_is_at_rest(process))
		jit_table_deactivate(&names->table, process);
	return is_watched;
}

bool jit_names_advance(struct jit_names *names)
{
	struct jit_context *context = &names->context;
	keep_maps_within_limit(names);
	keep_held_within_limit(names);
	names->deadline_ns = INT64_MAX;
	size_t n_watched = 0;
	struct jit_process *process, *next;
	DL_FOREACH_SAFE2(names->table.active, process, next, next_active)
	n_watched += advance_process(names, process);
	context->n_watched = n_watched;
	bool has_overdue = context->has_overdue;
	context->has_overdue = false;
	return has_overdue;
}

bool jit_names_settle(struct jit_names *names, int64_t time_ns, bool at_once)
{
	names->context.settle_ns = MAX(names->context.settle_ns, time_ns);
	bool is_done = true;
	struct jit_process *process;
	DL_FOREACH2(names->table.active, process, next_active)
	{
		if (at_once)
			jit_process_give_up(process, time_ns);
		if (jit_process_is_settling(process))
			jit_process_look(process);
		is_done &= !process->held.n || process->held.items[0].taken_ns >= time_ns;
	}
	return is_done;
}

void jit_names_expire(struct jit_names *names)
{
	struct jit_process *process, *next;
	DL_FOREACH_SAFE(names->table.all, process, next) {
		int64_t idle_ns =
			names->context.now_ns - MAX(process->sampled_ns, process->exited_ns);
		if (!jit_process_is_at_rest(process))
			continue;
		/* Only the mapping of a jitdump tells of it, so that knowledge is kept. */
		if (process->exited_ns ? idle_ns > AFTER_EXIT_NS
				       : idle_ns > IDLE_NS && !process->dump.path)
			jit_table_remove(&names->table, process);
		else if (idle_ns > IDLE_NS)
			jit_process_drop_names(process);
	}
}
