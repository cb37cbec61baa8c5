#include "profd/worker/jit_names.h"

#include <fnmatch.h>
#include <utlist.h>

#include "base/clock.h"
#include "profd/worker/jit_process.h"

#define ACTIVE_NS (2 * NS_PER_S)
#define PATIENCE_NS (7 * NS_PER_S) /* so that a crash still loses under ten seconds */
#define STALLED_NS (10 * NS_PER_S)
#define AFTER_EXIT_NS (12 * NS_PER_S) /* its last samples may be waiting for a binary */
#define IDLE_NS (10 * NS_PER_MINUTE)

enum {
	MAX_JIT_PROCESSES = 512 /* each may hold two descriptors */
};

struct jit_names {
	struct jit_context context;
	bool is_recording;
	struct jit_process *by_pid, *all;
	size_t n_processes;
	int64_t deadline_ns;
};

struct jit_names *jit_names_new(struct errands *errands, struct live *live, struct totals *totals,
				bool is_recording)
{
	struct jit_names *names = malloc(sizeof(*names));
	if (names)
		*names = (struct jit_names){
			.context = { .errands = errands, .live = live, .totals = totals },
			.is_recording = is_recording,
			.deadline_ns = INT64_MAX
		};
	return names;
}

/* Half is for the maps, and half for held samples. */
void jit_names_set_limit(struct jit_names *names, uint64_t max_bytes)
{
	names->context.max_bytes = max_bytes / 2;
}

void jit_names_set_time(struct jit_names *names, int64_t now_ns)
{
	names->context.now_ns = now_ns;
}

int64_t jit_names_deadline(const struct jit_names *names)
{
	return names->deadline_ns;
}

static struct jit_process *find_process(const struct jit_names *names, uint32_t pid)
{
	struct jit_process *process;
	HASH_FIND(hh, names->by_pid, &pid, sizeof(pid), process);
	return process;
}

static bool is_at_rest(const struct jit_process *process)
{
	return !process->is_reading && !process->held.n;
}

static void remove_process(struct jit_names *names, struct jit_process *process)
{
	if (!process->is_replaced)
		HASH_DEL(names->by_pid, process);
	DL_DELETE(names->all, process);
	jit_process_drop_names(process);
	ARRAY_RELEASE(&process->held);
	free(process);
	names->n_processes--;
}

/* With @has_names, among those that have some. */
static struct jit_process *find_idlest(const struct jit_names *names, bool has_names)
{
	struct jit_process *process, *idlest = NULL;
	DL_FOREACH(names->all, process)
		if (is_at_rest(process) && (!has_names || jit_process_bytes(process)) &&
		    (!idlest || process->sampled_ns < idlest->sampled_ns))
			idlest = process;
	return idlest;
}

static struct jit_process *get_process(struct jit_names *names, uint32_t pid)
{
	struct jit_process *process = find_process(names, pid);
	if (process)
		return process;
	if (names->n_processes == MAX_JIT_PROCESSES) {
		struct jit_process *idlest = find_idlest(names, false);
		if (!idlest)
			return NULL;
		remove_process(names, idlest);
	}
	process = jit_process_new(&names->context, pid);
	if (process)
		HASH_ADD(hh, names->by_pid, pid, sizeof(pid), process);
	if (!process || !process->hh.tbl) {
		free(process);
		return NULL;
	}
	DL_APPEND(names->all, process);
	names->n_processes++;
	return process;
}

void jit_names_see_mapping(struct jit_names *names, const struct reported_mapping *mapping,
			   const struct lineage *lineage, bool is_new)
{
	bool is_dump = fnmatch(JIT_DUMP_PATTERN, basename(mapping->path), 0) == 0;
	struct jit_process *process = is_dump || (is_new && path_is_anonymous(mapping->path))
					      ? get_process(names, lineage->pids[0])
					      : NULL;
	if (!process || !is_dump)
		return;
	snprintf(process->request.path, sizeof(process->request.path), "%s", mapping->path);
	process->request.identity = mapping->identity;
	process->next_open_ns = 0;
}

void jit_names_see_exit(struct jit_names *names, uint32_t pid)
{
	struct jit_process *process = find_process(names, pid);
	if (process)
		process->exited_ns = process->settle_ns = names->context.now_ns;
}

void jit_names_see_birth(struct jit_names *names, uint32_t pid)
{
	struct jit_process *process = find_process(names, pid);
	if (!process)
		return;
	jit_names_see_exit(names, pid);
	HASH_DEL(names->by_pid, process);
	process->is_replaced = true;
}

static bool is_of(const struct sample_record *record, const struct jit_process *process)
{
	return process->pid == record->task.pid && process->start_ns == record->process_start_ns &&
	       process->exec_count == record->exec_count;
}

/* A sample that waited for a binary may be of the pid's last owner. */
static struct jit_process *identify(struct jit_names *names, const struct jit_sample *sample)
{
	const struct sample_record *record = sample->record;
	struct jit_process *process = find_process(names, record->task.pid);
	if (process && is_of(record, process))
		return process;
	struct jit_process *earlier;
	DL_FOREACH(names->all, earlier)
		if (is_of(record, earlier))
			return earlier;
	if (process && process->start_ns)
		jit_names_see_birth(names, process->pid);
	process = get_process(names, record->task.pid);
	if (!process)
		return NULL;
	process->start_ns = record->process_start_ns;
	process->exec_count = record->exec_count;
	process->born_ns = MAX((int64_t)record->process_start_ns, sample->born_ns);
	process->patient_until_ns =
		names->is_recording ? INT64_MAX : (int64_t)record->time_ns + PATIENCE_NS;
	process->request.own_pid = record->own_pid;
	process->request.pid_namespace = record->pid_namespace;
	return process;
}

int jit_names_apply(struct jit_names *names, const struct jit_sample *details,
		    struct profile_sample *sample)
{
	struct jit_context *context = &names->context;
	struct jit_process *process = identify(names, details);
	if (!process)
		return -ENOMEM;
	process->sampled_ns = context->now_ns;
	process->request.lineage = *details->lineage;
	process->request.uid = details->record->task.uid;
	struct held_sample held = { *sample, (int64_t)details->record->time_ns, details->stop };
	int result = jit_process_add_sample(process, &held, details->may_hold);
	sample->stack = held.sample.stack;
	return result;
}

/* An idle process's names can be read again. Doing that over and over for busy ones costs too much.
 */
static void keep_maps_within_limit(struct jit_names *names)
{
	size_t bytes = 0;
	struct jit_process *process;
	DL_FOREACH(names->all, process)
		bytes += jit_process_bytes(process);
	while (bytes > names->context.max_bytes && (process = find_idlest(names, true)) &&
	       names->context.now_ns - process->sampled_ns > ACTIVE_NS) {
		bytes -= jit_process_bytes(process);
		jit_process_drop_names(process);
	}
	if (bytes <= names->context.max_bytes)
		return;
	DL_FOREACH(names->all, process) {
		for (size_t i = 0; i < N_JIT_FORMATS; i++) {
			struct jit_map *map = &process->sources[i].map;
			jit_map_shrink(map, jit_map_bytes(map) / 2);
		}
	}
}

static void advance_process(struct jit_names *names, struct jit_process *process)
{
	int64_t now_ns = names->context.now_ns;
	if (now_ns >= process->patient_until_ns)
		process->settle_ns = MAX(process->settle_ns, process->patient_until_ns);
	if (process->is_reading && now_ns - process->reading_ns > STALLED_NS)
		jit_process_give_up(process, now_ns);

	bool is_watched =
		process->sources[JIT_PERF_MAP].is_open && now_ns - process->sampled_ns < ACTIVE_NS;
	bool has_unread = process->held.n > process->n_tried;
	if (jit_process_is_settling(process) || has_unread ||
	    (is_watched && now_ns >= process->next_look_ns))
		jit_process_look(process);
	if (is_watched && !process->is_reading)
		names->deadline_ns = MIN(names->deadline_ns, process->next_look_ns);
}

bool jit_names_advance(struct jit_names *names)
{
	struct jit_context *context = &names->context;
	uint64_t held_bytes = holding_bytes(&context->holding);
	if (held_bytes > context->max_bytes && context->holding.n_samples)
		jit_names_settle(names, context->now_ns, held_bytes > context->max_bytes * 5 / 4);
	if (context->has_grown)
		keep_maps_within_limit(names);
	names->deadline_ns = INT64_MAX;
	struct jit_process *process;
	DL_FOREACH(names->all, process)
		if (process->start_ns)
			advance_process(names, process);
	bool has_overdue = context->has_overdue;
	context->has_grown = context->has_overdue = false;
	return has_overdue;
}

bool jit_names_settle(struct jit_names *names, int64_t time_ns, bool at_once)
{
	names->context.settle_ns = MAX(names->context.settle_ns, time_ns);
	bool is_done = true;
	struct jit_process *process;
	DL_FOREACH(names->all, process) {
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
	DL_FOREACH_SAFE(names->all, process, next) {
		int64_t idle_ns =
			names->context.now_ns - MAX(process->sampled_ns, process->exited_ns);
		if (!is_at_rest(process))
			continue;
		/* Only the mapping of a jitdump tells of it, so that knowledge is kept. */
		if (process->exited_ns ? idle_ns > AFTER_EXIT_NS
				       : idle_ns > IDLE_NS && !process->request.path[0])
			remove_process(names, process);
		else if (idle_ns > IDLE_NS)
			jit_process_drop_names(process);
		else if (process->exited_ns && idle_ns > ACTIVE_NS)
			for (size_t i = 0; i < N_JIT_FORMATS; i++)
				jit_source_close(&process->sources[i]);
	}
}
