/*
 * Names code from the files that any compiler may write: perf maps and jitdumps. Names are written
 * after the code has run, sometimes only at exit, so samples wait for them: in a recording to its
 * end, and in the daemon through a process's first seconds. This file keeps the processes, as many
 * as fit.
 */
#include <utlist.h>

#include "runtime/jit/jit_process.h"
#include "runtime/runtime.h"

#define ACTIVE_NS (2 * NS_PER_S)
#define YOUNG_NS (1 * NS_PER_S)
#define YOUNG_DRAIN_NS (50 * NS_PER_MS)
#define AFTER_END_NS (11 * NS_PER_S) /* its last samples may be waiting for a binary */
#define IDLE_NS (10 * NS_PER_MINUTE)

enum {
	RECORDS_SHARE = 12, /* of the limit */
	MAX_CANDIDATES = 64,
};

struct jit_table {
	struct jit_context context;
	size_t slot;
	size_t bytes;		    /* of the records, without their names */
	struct jit_process *all;    /* the one sampled longest ago first */
	struct jit_process *active; /* those that may need something done after a drain */
};

static size_t record_bytes(const struct jit_process *jit)
{
	return sizeof(*jit) + (jit->dump.path ? strlen(jit->dump.path) : 0);
}

static int64_t used_ns(const struct jit_process *jit)
{
	return jit->sampled_ns ?: jit->added_ns;
}

static void set_active(struct jit_table *table, struct jit_process *jit, bool is_active)
{
	if (is_active && !jit->is_active)
		DL_APPEND2(table->active, jit, prev_active, next_active);
	else if (!is_active && jit->is_active)
		DL_DELETE2(table->active, jit, prev_active, next_active);
	jit->is_active = is_active;
}

/* Only samples that wait for names to be written may be left, and they go on without. */
static void remove_record(struct jit_table *table, struct jit_process *jit)
{
	jit->is_leaving = true;
	wait_list_wake(&jit->unwritten);
	set_active(table, jit, false);
	DL_DELETE(table->all, jit);
	table->bytes -= record_bytes(jit);
	jit->process->compilers[table->slot] = NULL;
	jit_process_free(jit);
}

enum cost {
	COST_NOTHING,	 /* its perf map can be read again */
	COST_LATE_NAMES, /* those of the samples that wait, if they are ever written */
	COST_DUMP,	 /* only its mapping tells of a jitdump */
	COST_TOO_HIGH,
};

static enum cost cost_of_removal(const struct jit_process *jit, bool may_wake)
{
	if (jit->is_reading || !wait_list_is_empty(&jit->unread) ||
	    (!may_wake && !jit_process_is_at_rest(jit)))
		return COST_TOO_HIGH;
	if (jit->dump.path && !jit->process->exited_ns && !jit->process->ended_ns)
		return COST_DUMP;
	return jit_process_is_at_rest(jit) ? COST_NOTHING : COST_LATE_NAMES;
}

/* Samples cannot be woken while one is being named, so some room is kept free beforehand. */
static bool make_room(struct jit_table *table, enum cost max_cost, bool is_beforehand)
{
	size_t max_bytes = table->context.pipeline->max_bytes / RECORDS_SHARE;
	while (table->bytes + (is_beforehand ? max_bytes / 8 : sizeof(struct jit_process)) >
	       max_bytes) {
		struct jit_process *cheapest = table->all, *jit = table->all;
		for (int i = 0; jit && i < MAX_CANDIDATES; i++, jit = jit->next)
			if (cost_of_removal(jit, is_beforehand) <
			    cost_of_removal(cheapest, is_beforehand))
				cheapest = jit;
		if (!cheapest || cost_of_removal(cheapest, is_beforehand) > max_cost)
			return false;
		remove_record(table, cheapest);
	}
	return true;
}

/* Another may have to go, at up to @max_cost. NULL if none can. */
static struct jit_process *get(struct jit_table *table, struct process *process, enum cost max_cost)
{
	struct jit_process *jit = process->compilers[table->slot];
	if (!jit) {
		jit = make_room(table, max_cost, false) ? jit_process_new(&table->context, process)
							: NULL;
		if (!jit)
			return NULL;
		process->compilers[table->slot] = jit;
		DL_APPEND(table->all, jit);
		table->bytes += record_bytes(jit);
	}
	set_active(table, jit, true);
	return jit;
}

static void see_mapping(void *state, struct process *process,
			const struct reported_mapping *mapping, bool is_new)
{
	struct jit_table *table = state;
	bool is_dump = path_is_jit_dump(mapping->path);
	struct jit_process *jit = is_dump || (is_new && path_is_anonymous(mapping->path))
					  ? get(table, process, COST_NOTHING)
					  : NULL;
	if (!jit || !is_dump)
		return;
	table->bytes -= record_bytes(jit);
	free(jit->dump.path);
	jit->dump = *mapping;
	jit->dump.path = strdup(mapping->path);
	jit->next_search_ns = 0;
	table->bytes += record_bytes(jit);
}

static int name(void *state, struct code_query *query)
{
	struct jit_table *table = state;
	struct jit_process *jit = get(table, query->process, COST_DUMP);
	if (jit && jit->next && query->time_ns > jit->sampled_ns) {
		DL_DELETE(table->all, jit);
		DL_APPEND(table->all, jit);
	}
	return jit_process_name(jit, table->context.pipeline->live, query);
}

/* An idle process's names can be read again. Doing that over and over for busy ones costs too much.
 */
static void keep_maps_within_limit(struct jit_table *table)
{
	const struct jit_context *context = &table->context;
	struct jit_process *jit;
	DL_FOREACH(table->all, jit) {
		if (context->map_bytes <= jit_max_map_bytes(context))
			return;
		if (jit_process_is_at_rest(jit) &&
		    context->pipeline->now_ns - used_ns(jit) > ACTIVE_NS)
			jit_process_drop_names(jit);
	}
	if (context->map_bytes > jit_max_map_bytes(context))
		DL_FOREACH(table->all, jit)
			jit_process_shrink(jit);
}

static struct compiler_status advance(void *state)
{
	struct jit_table *table = state;
	keep_maps_within_limit(table);
	make_room(table, COST_LATE_NAMES, true);
	int64_t now_ns = table->context.pipeline->now_ns, deadline_ns = INT64_MAX;
	size_t n_watched = 0;
	for (struct jit_process *jit = table->active, *next; jit; jit = next) {
		/* Other threads may outlive the main one. */
		bool is_alive =
			!jit->process->ended_ns && jit->process->exited_ns <= jit->sampled_ns;
		/* A perf map is watched for the moment at which it changes. */
		bool is_watched = is_alive && jit->sources[JIT_PERF_MAP].is_found &&
				  now_ns - jit->sampled_ns < ACTIVE_NS;
		n_watched += is_watched;
		jit_process_advance(jit, is_watched);
		if ((is_watched || !wait_list_is_empty(&jit->unread)) && !jit->is_reading)
			deadline_ns = MIN(deadline_ns, jit->next_look_ns);

		next = jit->next_active;
		/* It may soon be gone, and its files with it, so its first samples must not lie
		 * unseen. */
		if (is_alive && now_ns - jit->added_ns < YOUNG_NS)
			deadline_ns = MIN(deadline_ns, now_ns + YOUNG_DRAIN_NS);
		else if (!is_watched && jit_process_is_at_rest(jit))
			set_active(table, jit, false);
	}
	table->context.n_watched = n_watched;
	return (struct compiler_status){ table->bytes + table->context.map_bytes, deadline_ns };
}

static void expire(void *state)
{
	struct jit_table *table = state;
	int64_t now_ns = table->context.pipeline->now_ns;
	struct jit_process *jit, *next;
	DL_FOREACH_SAFE(table->all, jit, next) {
		int64_t ended_ns = jit->process->ended_ns;
		bool is_idle = now_ns - used_ns(jit) > IDLE_NS;
		if (!jit_process_is_at_rest(jit))
			continue;
		/* Only the mapping of a jitdump tells of it, so that knowledge is kept. */
		if (ended_ns ? now_ns - ended_ns > AFTER_END_NS : is_idle && !jit->dump.path)
			remove_record(table, jit);
		else if (is_idle)
			jit_process_drop_names(jit);
	}
}

static void *open_table(const struct compiler_context *context, size_t slot)
{
	struct jit_table *table = malloc(sizeof(*table));
	if (table)
		*table = (struct jit_table){ .context.pipeline = context, .slot = slot };
	return table;
}

/* It names all code, if only as anonymous, and so comes last in the table. */
const struct runtime jit_runtime = {
	.compiler = &(const struct compiler){ open_table, see_mapping, name, advance, expire },
};
