#include "profd/worker/jit_table.h"

#include <utlist.h>

enum {
	MAX_CANDIDATES = 64
};

struct jit_process *jit_table_find(const struct jit_table *table, uint32_t pid)
{
	struct jit_process *process;
	HASH_FIND(by_pid, table->by_pid, &pid, sizeof(pid), process);
	return process;
}

static size_t record_bytes(const struct jit_process *process)
{
	return sizeof(*process) + (process->dump.path ? strlen(process->dump.path) : 0);
}

void jit_table_deactivate(struct jit_table *table, struct jit_process *process)
{
	if (process->is_active)
		DL_DELETE2(table->active, process, prev_active, next_active);
	process->is_active = false;
}

static struct jit_process *activate(struct jit_table *table, struct jit_process *process)
{
	if (!process->is_active)
		DL_APPEND2(table->active, process, prev_active, next_active);
	process->is_active = true;
	return process;
}

void jit_table_replace(struct jit_table *table, struct jit_process *process)
{
	if (!process->is_replaced)
		HASH_DELETE(by_pid, table->by_pid, process);
	process->is_replaced = true;
}

void jit_table_remove(struct jit_table *table, struct jit_process *process)
{
	jit_table_deactivate(table, process);
	jit_table_replace(table, process);
	if (process->life.start_ns)
		HASH_DELETE(by_life, table->by_life, process);
	DL_DELETE(table->all, process);
	table->bytes -= record_bytes(process);
	jit_process_free(process);
}

enum cost {
	COST_NOTHING,	 /* its perf map can be read again */
	COST_LATE_NAMES, /* those of its held samples, if they are ever written */
	COST_DUMP,	 /* only its mapping tells of a jitdump */
	COST_TOO_HIGH,
};

static enum cost cost_of_removal(const struct jit_process *process)
{
	if (process->is_reading || process->is_awaited)
		return COST_TOO_HIGH;
	if (process->dump.path && !process->exited_ns)
		return COST_DUMP;
	return process->held.n ? COST_LATE_NAMES : COST_NOTHING;
}

static bool make_room(struct jit_table *table, enum cost max_cost)
{
	while (table->bytes + sizeof(struct jit_process) > table->max_bytes) {
		struct jit_process *cheapest = table->all, *process = table->all;
		for (int i = 0; process && i < MAX_CANDIDATES; i++, process = process->next)
			if (cost_of_removal(process) < cost_of_removal(cheapest))
				cheapest = process;
		if (!cheapest || cost_of_removal(cheapest) > max_cost)
			return false;
		jit_process_give_up(cheapest, INT64_MAX);
		jit_table_remove(table, cheapest);
	}
	return true;
}

static struct jit_process *get(struct jit_table *table, uint32_t pid, enum cost max_cost)
{
	struct jit_process *process = jit_table_find(table, pid);
	if (process)
		return activate(table, process);
	process = make_room(table, max_cost) ? jit_process_new(table->context, pid) : NULL;
	if (!process)
		return NULL;
	HASH_ADD(by_pid, table->by_pid, life.pid, sizeof(pid), process);
	if (!process->by_pid.tbl) {
		jit_process_free(process);
		return NULL;
	}
	DL_APPEND(table->all, process);
	table->bytes += record_bytes(process);
	return activate(table, process);
}

struct jit_process *jit_table_get(struct jit_table *table, uint32_t pid)
{
	return get(table, pid, COST_LATE_NAMES);
}

static unsigned hash_life(const struct jit_life *life)
{
	return (unsigned)hash_u64(life->start_ns + life->pid + life->exec_count);
}

static struct jit_process *begin_life(struct jit_table *table, const struct jit_life *life)
{
	struct jit_process *process = jit_table_find(table, life->pid);
	if (process && process->life.start_ns) {
		jit_process_see_exit(process);
		jit_table_replace(table, process);
	}
	process = life->start_ns ? get(table, life->pid, COST_DUMP) : NULL;
	if (!process)
		return NULL;
	process->life = *life;
	HASH_ADD_BYHASHVALUE(by_life, table->by_life, life, sizeof(*life), hash_life(life),
			     process);
	if (process->by_life.tbl)
		return process;
	process->life.start_ns = 0;
	return NULL;
}

struct jit_process *jit_table_identify(struct jit_table *table, const struct sample_record *record)
{
	const struct jit_life life = { .pid = record->task.pid,
				       .exec_count = record->exec_count,
				       .start_ns = record->process_start_ns };
	struct jit_process *process;
	HASH_FIND_BYHASHVALUE(by_life, table->by_life, &life, sizeof(life), hash_life(&life),
			      process);
	process = process ?: begin_life(table, &life);
	if (!process)
		return NULL;
	if (process->sampled_ns != table->context->now_ns) {
		process->sampled_ns = table->context->now_ns;
		DL_DELETE(table->all, process);
		DL_APPEND(table->all, process);
	}
	return activate(table, process);
}

void jit_table_set_dump(struct jit_table *table, struct jit_process *process,
			const struct reported_mapping *mapping)
{
	table->bytes -= record_bytes(process);
	free(process->dump.path);
	process->dump = *mapping;
	process->dump.path = strdup(mapping->path);
	process->next_search_ns = 0;
	table->bytes += record_bytes(process);
}
