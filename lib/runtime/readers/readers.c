#include "runtime/readers/readers.h"

#include <fnmatch.h>
#include <utlist.h>

#include "runtime/process_configs.h"

#define IDLE_READER_NS (30 * NS_PER_S)
#define BUSY_NS (2 * NS_PER_S)
#define IDLE_NS (10 * NS_PER_MINUTE)
#define AFTER_END_NS (11 * NS_PER_S) /* its last samples may be waiting for a binary */
#define MIN_DRAIN_NS (10 * NS_PER_MS)

enum {
	/* Only what has been asked outlives a process, so no sample waits longer than this part of
	 * its age. */
	AGE_PER_DRAIN = 128,
	N_WATCHFUL_DRAINS = 50, /* after a sample last needed something new */
	MAX_READERS =
		MAX_READER_PROCESSES * 3 / 4, /* those that were closed may not have ended yet */
	TARGETS_SHARE = 8,		      /* of the limit */
};

struct readers {
	const struct compiler_context *pipeline;
	size_t slot;
	size_t n_targets, place_bytes;
	struct target *targets; /* the one sampled longest ago first */
};

/* What is left is for perf maps, and for the samples that wait. */
static size_t max_bytes(const struct readers *readers)
{
	return readers->pipeline->max_bytes / 4;
}

static struct target *find_target(const struct readers *readers, const struct process *process)
{
	return process ? process->compilers[readers->slot] : NULL;
}

static void count_bytes(struct readers *readers, struct target *target)
{
	size_t bytes = places_bytes(&target->places);
	readers->place_bytes += bytes - target->counted_bytes;
	target->counted_bytes = bytes;
}

static size_t all_bytes(const struct readers *readers)
{
	return readers->n_targets * sizeof(struct target) + readers->place_bytes;
}

static void remove_target(struct readers *readers, struct target *target)
{
	DL_DELETE(readers->targets, target);
	readers->n_targets--;
	readers->place_bytes -= target->counted_bytes;
	target->process->compilers[readers->slot] = NULL;
	target_free(target);
}

/* Only a process that has been sampled takes the place of another. */
static struct target *get_target(struct readers *readers, struct process *process,
				 const struct runtime *runtime, bool is_sampled)
{
	struct target *target = find_target(readers, process);
	if (target || readers->pipeline->is_native_only || process->ended_ns)
		return target;
	if ((readers->n_targets + 1) * sizeof(*target) > max_bytes(readers) / TARGETS_SHARE) {
		struct target *oldest = is_sampled ? readers->targets : NULL;
		while (oldest && !target_is_at_rest(oldest))
			oldest = oldest->next;
		if (!oldest)
			return NULL;
		remove_target(readers, oldest);
	}
	target = process->compilers[readers->slot] =
		target_new(readers->pipeline, process, runtime);
	if (target) {
		DL_PREPEND(readers->targets, target);
		readers->n_targets++;
	}
	return target;
}

static void see_mapping(void *state, struct process *process,
			const struct reported_mapping *mapping, bool is_new)
{
	if (path_is_anonymous(mapping->path))
		return;
	const char *name = basename(mapping->path);
	for (const struct runtime *const *runtime = runtime_table; *runtime; runtime++)
		for (size_t i = 0; (*runtime)->read && (*runtime)->read->file_names[i]; i++) {
			struct target *target =
				fnmatch((*runtime)->read->file_names[i], name, 0) == 0
					? get_target(state, process, *runtime, false)
					: NULL;
			if (target && is_new)
				target->missed_ns = target->pipeline->now_ns;
		}
}

void readers_see_binary(struct readers *readers, struct process *process,
			const struct binary_runtimes *runtimes)
{
	for (const struct runtime_binary *binary = runtimes->items;
	     binary < runtimes->items + runtimes->n; binary++) {
		struct target *target =
			binary->runtime->read ? get_target(readers, process, binary->runtime, true)
					      : NULL;
		if (target && target->runtime == binary->runtime) {
			target->certain_ns = target->certain_ns ?: readers->pipeline->now_ns;
			target->table_address = binary->words[0] ?: NO_SUCH_TABLE;
		}
	}
}

void readers_begin_walk(struct readers *readers, struct process *process, bool may_wait,
			struct read_walk *walk)
{
	struct target *target = walk->target = find_target(readers, process);
	walk->may_ask = may_wait && (!target || target_may_ask(target));
	if (LIKELY(!target))
		return;
	/* Between two turns, which bring it back within the limit. */
	walk->is_full = all_bytes(readers) > max_bytes(readers) / 4 * 5;
	if (target->next && walk->time_ns > target->sampled_ns) {
		DL_DELETE(readers->targets, target);
		DL_APPEND(readers->targets, target);
	}
	target->sampled_ns = MAX(target->sampled_ns, walk->time_ns);
	const struct read_runtime *read = target->runtime->read;
	const struct snapshot *snapshot = walk->snapshot;
	walk->guide = read->guide;
	walk->section = snapshot->find_section(snapshot->record, read->section);
	if (target->has_layout && read->has_config(&target->layout)) {
		struct runtime_config config = { .runtime = target->runtime->id };
		memcpy(config.words, target->layout.words, sizeof(config.words));
		process_configs_set(readers->pipeline->control, process, walk->time_ns, &config);
	}
}

struct wait_list *readers_end_walk(struct readers *readers, struct process *process,
				   struct read_walk *walk, bool is_cut_short)
{
	struct target *target = find_target(readers, process);
	if (!target || !walk->may_ask)
		return NULL;
	if (!target->has_layout) {
		bool is_due = walk->time_ns > target->early_ns;
		target->wants_layout |= is_due;
		/* With no target at its start, the walk had no guide to tell what it missed. */
		return is_due && (walk->has_missed || is_cut_short || !walk->target)
			       ? &target->waiting
			       : NULL;
	}
	if (walk->has_missed || is_cut_short) {
		target->runtime->read->prefetch(walk);
		target->missed_ns = readers->pipeline->now_ns;
		count_bytes(readers, target);
	}
	return walk->has_asked && !is_cut_short ? &target->waiting : NULL;
}

int readers_name(const struct read_walk *walk, uint32_t place, uint32_t *ret_ids)
{
	struct target *target = walk->target;
	return places_name(&target->places, &target->places.all.items[place - 1],
			   target->pipeline->live, target->runtime->read->stub_file, ret_ids);
}

enum frame_gap readers_gap(const struct read_walk *walk)
{
	const struct target *target = walk->target;
	if (walk->is_full)
		return GAP_JIT_MAP_TOO_LARGE;
	return target->gap == GAP_NO_JIT_MAP ? GAP_NONE : target->gap ?: GAP_MEMORY_UNREAD;
}

/* The one that has been idle longest makes way. Returns whether there is room for one more. */
static bool make_room_for_reader(struct readers *readers, size_t *n_readers)
{
	for (struct target *target = readers->targets; target && *n_readers >= MAX_READERS;
	     target = target->next)
		if (!target->is_asking && target->exchange.fd >= 0 &&
		    !target_has_questions(target)) {
			exchange_close(&target->exchange);
			--*n_readers;
		}
	return *n_readers < MAX_READERS;
}

static void forget(struct readers *readers, struct target *target)
{
	target_forget(target);
	count_bytes(readers, target);
}

/* The places of the idle go first. Then the largest cannot keep what its samples need, and is
 * paused. */
static void keep_within_limit(struct readers *readers)
{
	struct target *largest = NULL;
	for (struct target *target = readers->targets;
	     target && all_bytes(readers) > max_bytes(readers); target = target->next) {
		if (target_is_at_rest(target) &&
		    readers->pipeline->now_ns - target->sampled_ns > BUSY_NS)
			forget(readers, target);
		else if (!largest || target->counted_bytes > largest->counted_bytes)
			largest = target;
	}
	if (all_bytes(readers) <= max_bytes(readers) || !largest || largest->is_asking)
		return;
	if (!target_is_at_rest(largest))
		target_pause(largest, GAP_JIT_MAP_TOO_LARGE);
	forget(readers, largest);
}

static struct compiler_status advance(void *state)
{
	struct readers *readers = state;
	int64_t now_ns = readers->pipeline->now_ns;
	size_t n_readers = 0;
	struct target *target;
	DL_FOREACH(readers->targets, target) {
		count_bytes(readers, target);
		n_readers += target->is_asking || target->exchange.fd >= 0;
	}
	keep_within_limit(readers);
	struct compiler_status status = { all_bytes(readers), INT64_MAX };
	DL_FOREACH(readers->targets, target) {
		if (target->is_asking && !target_may_ask(target))
			wait_list_wake(&target->waiting);
		if (target_has_questions(target) && target->next_round_ns > now_ns) {
			status.deadline_ns = MIN(status.deadline_ns, target->next_round_ns);
		} else if (target_has_questions(target)) {
			bool needs_reader = target->exchange.fd < 0;
			if (!needs_reader || make_room_for_reader(readers, &n_readers)) {
				target_start_round(target);
				n_readers += needs_reader;
			}
		}
		int64_t began_ns = (int64_t)target->process->start_ns ?: target->added_ns;
		int64_t gap_ns = MAX((now_ns - began_ns) / AGE_PER_DRAIN, MIN_DRAIN_NS);
		if (target->missed_ns &&
		    (now_ns - target->missed_ns) / N_WATCHFUL_DRAINS < gap_ns &&
		    target->process->exited_ns <= target->sampled_ns && !target->process->ended_ns)
			status.deadline_ns = MIN(status.deadline_ns, now_ns + gap_ns);
	}
	return status;
}

static void expire(void *state)
{
	struct readers *readers = state;
	int64_t now_ns = readers->pipeline->now_ns;
	struct target *target, *next;
	DL_FOREACH_SAFE(readers->targets, target, next) {
		int64_t ended_ns = target->process->ended_ns;
		if (!target_is_at_rest(target))
			continue;
		if (ended_ns || now_ns - target->asked_ns > IDLE_READER_NS)
			exchange_close(&target->exchange);
		if (ended_ns && now_ns - ended_ns > AFTER_END_NS)
			remove_target(readers, target);
		else if (now_ns - target->sampled_ns > IDLE_NS)
			forget(readers, target);
	}
}

static void *open_readers(const struct compiler_context *context, size_t slot)
{
	struct readers *readers = malloc(sizeof(*readers));
	if (readers)
		*readers = (struct readers){ .pipeline = context, .slot = slot };
	return readers;
}

/* It names its frames during the walk. */
const struct runtime readers_runtime = {
	.compiler = &(const struct compiler){ open_readers, see_mapping, NULL, advance, expire },
};
